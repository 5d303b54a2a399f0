package main

import (
	"fmt"

	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

const goModule = `module pulumi-gce/sdk/go

go 1.25

require (
	github.com/blang/semver v3.5.1+incompatible
	github.com/pulumi/pulumi/sdk/v3 v3.245.0
)
`

func generateGo(pkg *schema.Package) (map[string][]byte, error) {
	files, err := golang.GeneratePackage(tool, pkg, nil)
	if err != nil {
		return nil, err
	}
	files["go.mod"] = []byte(goModule)
	// Without this the SDK registers its types as version 1.0.0, and a component's references to them fail.
	files["gce/internal/version.go"] = fmt.Appendf(nil,
		"package internal\n\nimport \"github.com/blang/semver\"\n\nfunc init() { SdkVersion = semver.MustParse(%q) }\n", pkg.Version)
	// Pulumi's Go runtime fills in `id` only on custom resources.
	registered := "RegisterRemoteComponentResource(\"gce:components/computeVm:ComputeVm\", name, args, &resource, opts...)\n"
	return files, extend(files, "gce/components/computeVm.go", registered, "\tresource.Id = resource.VmId\n")
}
