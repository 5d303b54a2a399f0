"""Writes the definitions of Pulumi's protocol, as its Python package carries them, to standard output."""

import importlib
import sys

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet


def add(file: FileDescriptor, files: FileDescriptorSet) -> None:
    """A file must follow those that it imports."""
    if all(known.name != file.name for known in files.file):
        for imported in file.dependencies:
            add(imported, files)
        file.CopyToProto(files.file.add())


def main() -> None:
    files = FileDescriptorSet()
    for name in ("engine", "errors", "provider", "resource"):
        add(importlib.import_module(f"pulumi.runtime.proto.{name}_pb2").DESCRIPTOR, files)
    sys.stdout.buffer.write(files.SerializeToString())


if __name__ == "__main__":
    main()
