"""Each provider under its own engine, in a folder and a cloud project of its own."""

import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path

import processes
from harness import ROOT, Emulator
from opentofu import PROVIDER, TOOLS, prepare
from report import OURS

HERE = Path(__file__).parent
# An HTTP/2 client's first bytes, with empty settings.
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


class Engine(ABC):
    name: str
    plugin: Path
    plugin_variables: dict[str, str]

    def __init__(self, folder: Path, environment: dict[str, str], emulator: Emulator) -> None:
        self.folder = folder
        self.project = folder.name
        self.environment = environment | {"GOOGLE_PROJECT": self.project}
        self.environment |= self.set_up(emulator)

    @abstractmethod
    def set_up(self, emulator: Emulator) -> dict[str, str]: ...

    @abstractmethod
    def command(self, action: str, parallel: int) -> list[str]: ...

    @abstractmethod
    def connect(self, first_line: str) -> socket.socket: ...

    def run(self, action: str, parallel: int, variables: dict[str, str]) -> processes.Usage:
        variables = variables | {f"TF_VAR_{name}": value for name, value in variables.items()}
        command = self.command(action, parallel)
        return processes.run(command, self.folder, self.environment | variables, self.plugin.name)

    def start_up_seconds(self) -> float:
        """From starting the plugin by itself to the first bytes of its gRPC server."""
        variables = self.environment | self.plugin_variables
        started = time.perf_counter()
        with subprocess.Popen(
            [self.plugin], env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as plugin:
            assert plugin.stdout
            with self.connect(plugin.stdout.readline()) as connection:
                connection.sendall(HTTP2_PREFACE)
                assert connection.recv(1)
            seconds = time.perf_counter() - started
            plugin.kill()
        return seconds


class Pulumi(Engine):
    name = OURS
    plugin = ROOT / "target/release/pulumi-resource-gce"

    def set_up(self, emulator: Emulator) -> dict[str, str]:
        self.plugin_variables = {}
        shutil.copy(HERE / "index.mjs", self.folder)
        (self.folder / "package.json").write_text('{"main": "index.mjs"}')
        (self.folder / "node_modules").symlink_to(ROOT / "node_modules")
        plugins = f"plugins: {{providers: [{{name: gce, path: {self.plugin.parent}}}]}}"
        runtime = "runtime: {name: nodejs, options: {typescript: false}}"
        (self.folder / "Pulumi.yaml").write_text(f"name: bench\n{runtime}\n{plugins}\n")
        variables = {
            "PATH": f"{ROOT}/.tools/bin:{self.environment['PATH']}",
            "GCE_EMULATOR_HOST": emulator.url,
            "PULUMI_HOME": str(self.folder / "home"),
            "PULUMI_BACKEND_URL": f"file://{self.folder}",
            "PULUMI_CONFIG_PASSPHRASE": "bench",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            # Or the engine would write the whole state after each step.
            "PULUMI_EXPERIMENTAL": "true",
            "PULUMI_SKIP_CHECKPOINTS": "true",
        }
        command = ["pulumi", "stack", "init", "bench"]
        subprocess.run(
            command, cwd=self.folder, env=self.environment | variables, check=True, capture_output=True
        )
        return variables

    def command(self, action: str, parallel: int) -> list[str]:
        flags = ["--expect-no-changes"] if action == "preview" else ["--yes", "--skip-preview"]
        return ["pulumi", action, *flags, "--non-interactive", f"--parallel={parallel}"]

    def connect(self, first_line: str) -> socket.socket:
        return socket.create_connection(("127.0.0.1", int(first_line)))


class PulumiOverTls(Pulumi):
    """As it reaches Google: by HTTP/2 over TLS, with a token and compressed replies."""

    def set_up(self, emulator: Emulator) -> dict[str, str]:
        url = emulator.url.replace("http:", "https:")
        return super().set_up(emulator) | {
            "GCE_EMULATOR_HOST": "",
            "GOOGLE_COMPUTE_CUSTOM_ENDPOINT": f"{url}/compute/beta/",
            "SSL_CERT_FILE": str(self.folder / "emulator.pem"),
        }


class OpenTofu(Engine):
    name = "Terraform's provider"

    def set_up(self, emulator: Emulator) -> dict[str, str]:
        self.plugin = next((TOOLS / "plugins" / PROVIDER).glob("*/*/terraform-provider-google*"))
        # The plugin protocol's fixed greeting, without which it refuses to start.
        cookie = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
        self.plugin_variables = {"TF_PLUGIN_MAGIC_COOKIE": cookie, "TMPDIR": str(self.folder)}
        variables = prepare(self.folder, emulator.url)
        shutil.copy(HERE / "main.tf", self.folder)
        return variables

    def command(self, action: str, parallel: int) -> list[str]:
        # Pulumi refreshes only when asked, so OpenTofu is told to do likewise.
        arguments = {
            "up": ["apply", "-auto-approve", "-refresh=false"],
            "preview": ["plan", "-detailed-exitcode", "-refresh=false"],
            "refresh": ["apply", "-auto-approve", "-refresh-only"],
            "destroy": ["destroy", "-auto-approve", "-refresh=false"],
        }[action]
        return [str(TOOLS / "bin/tofu"), *arguments, "-no-color", "-input=false", f"-parallelism={parallel}"]

    def connect(self, first_line: str) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(first_line.split("|")[3])
        return connection
