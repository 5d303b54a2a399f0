// Command importcode prints what `pulumi import` prints for the resources of an exported stack. The tests need it
// because the language hosts that can be built from Go modules are too old to generate code.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"strings"

	"github.com/blang/semver"
	"github.com/hashicorp/hcl/v2"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/pcl"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/pulumi/pulumi/pkg/v3/importer"
	"github.com/pulumi/pulumi/pkg/v3/resource/stack"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
)

type onePackage struct{ pkg *schema.Package }

func (loader onePackage) LoadPackage(string, *semver.Version) (*schema.Package, error) {
	return loader.pkg, nil
}

func (loader onePackage) LoadPackageV2(context.Context, *schema.PackageDescriptor) (*schema.Package, error) {
	return loader.pkg, nil
}

var generators = map[string]func(*pcl.Program) (map[string][]byte, hcl.Diagnostics, error){
	"nodejs": nodejs.GenerateProgram,
	"python": python.GenerateProgram,
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func decode[T any](path string) (value T) {
	must(0, json.Unmarshal(must(os.ReadFile(path)), &value))
	return value
}

func main() {
	if len(os.Args) != 4 || generators[os.Args[1]] == nil {
		log.Fatal("usage: importcode nodejs|python SCHEMA EXPORTED_STACK")
	}
	pkg := must(schema.ImportSpec(decode[schema.PackageSpec](os.Args[2]), nil, schema.ValidationOptions{}))
	var imported, all []*resource.State
	for _, stored := range decode[struct{ Deployment apitype.DeploymentV3 }](os.Args[3]).Deployment.Resources {
		state := must(stack.DeserializeResource(stored, config.NopDecrypter))
		all = append(all, state)
		if strings.HasPrefix(string(state.Type), pkg.Name+":") {
			imported = append(imported, state)
		}
	}
	write := func(out io.Writer, program *pcl.Program) error {
		files, _, err := generators[os.Args[1]](program)
		for _, code := range files {
			must(out.Write(code))
		}
		return err
	}
	must(0, importer.GenerateLanguageDefinitions(os.Stdout, onePackage{pkg}, write, imported, all, nil))
}
