package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"

	"github.com/pulumi/pulumi-java/pkg/codegen/java"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

//go:embed pom.xml.template
var pom string

const computeVm = "src/main/java/pulumi/gce/components/ComputeVm.java"

var idOutput = regexp.MustCompile(`return (Codegen\.optional\(this\.)id_?\);`)

// generateJava writes a Maven project, with the two resources that the generator leaves to its Gradle build.
func generateJava(pkg *schema.Package) (map[string][]byte, error) {
	files, err := java.GeneratePackage(tool, pkg, nil, nil, false, false)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return path.Ext(name) == ".gradle" })
	files["pom.xml"] = fmt.Appendf(nil, pom, pkg.Version)
	files["src/main/resources/pulumi/gce/version.txt"] = []byte(pkg.Version.String())
	// Pulumi looks for the plugins that a program needs only under com/.
	files["src/main/resources/com/pulumi/gce/plugin.json"], err = json.Marshal(map[string]any{
		"resource": true, "name": pkg.Name, "version": pkg.Version.String(), "server": pkg.PluginDownloadURL,
	})
	// Pulumi's Java runtime fills in `id` only on custom resources.
	if !idOutput.Match(files[computeVm]) {
		return nil, fmt.Errorf("%s no longer matches %s", computeVm, idOutput)
	}
	files[computeVm] = idOutput.ReplaceAll(files[computeVm], []byte("return ${1}vmId);"))
	return files, err
}
