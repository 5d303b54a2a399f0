package main

import (
	"bytes"
	"fmt"

	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

func generateNodejs(pkg *schema.Package) (map[string][]byte, error) {
	files, err := nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
	if err != nil {
		return nil, err
	}
	// Pulumi's Node runtime fills in `id` only on custom resources.
	return files, extend(files, "components/computeVm.ts", "true /*remote*/);\n", "        this.id = this.vmId;\n")
}

// extend puts addition after the one place in a file that has anchor.
func extend(files map[string][]byte, name, anchor, addition string) error {
	if bytes.Count(files[name], []byte(anchor)) != 1 {
		return fmt.Errorf("%s no longer has %q exactly once", name, anchor)
	}
	files[name] = bytes.Replace(files[name], []byte(anchor), []byte(anchor+addition), 1)
	return nil
}
