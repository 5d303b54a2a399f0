package main

import (
	"path"
	"regexp"

	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

var (
	parameterDoc = regexp.MustCompile(`(?m)^ {8}:param .*\n`)
	repeatedType = regexp.MustCompile(`(?m)^( {8}:param )[^:\n]+ (\w+: )`)
	emptyDoc     = regexp.MustCompile(`(?m)^ {8}"""\n {8}"""\n`)
	stateClass   = regexp.MustCompile(`(?s)\nclass _\w+State:\n.*?\n\n\n`)
	methodDoc    = regexp.MustCompile(`(?s) {8}""".*?"""\n`)
)

// generatePython leaves out the docs that no user can see: those of private state classes, and of the
// constructors of results. Each description still stands wherever a user passes or reads the property.
// A parameter's type is left to its signature.
func generatePython(pkg *schema.Package) (map[string][]byte, error) {
	files, err := python.GeneratePackage(tool, pkg, nil, nil)
	for name, code := range files {
		if path.Base(name) == "outputs.py" {
			code = emptyDoc.ReplaceAll(parameterDoc.ReplaceAll(code, nil), nil)
		}
		code = repeatedType.ReplaceAll(code, []byte("$1$2"))
		files[name] = stateClass.ReplaceAllFunc(code, func(class []byte) []byte {
			return methodDoc.ReplaceAll(class, nil)
		})
	}
	return files, err
}
