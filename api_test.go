package couplet_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheAPINamesNoInternalType(t *testing.T) {
	for _, dir := range []string{".", "types", "failure"} {
		for _, file := range parsePackage(dir) {
			internal := map[string]bool{}
			for _, spec := range file.Imports {
				name := strings.Trim(spec.Path.Value, `"`)
				internal[path.Base(name)] = strings.Contains(name, "/internal/")
			}
			ast.FileExports(file)
			ast.Inspect(file, func(n ast.Node) bool {
				switch n := n.(type) {
				case *ast.BlockStmt, *ast.ValueSpec:
					return false
				case *ast.SelectorExpr:
					if pkg, ok := n.X.(*ast.Ident); ok && internal[pkg.Name] {
						t.Errorf("package %s exposes %s.%s", file.Name, pkg.Name, n.Sel.Name)
					}
				}
				return true
			})
		}
	}
}

func TestEveryPublicTypeAndCodeHasAnAlias(t *testing.T) {
	root := declaredNames(".")
	for _, dir := range []string{"types", "failure"} {
		for name := range declaredNames(dir) {
			if !root[name] {
				t.Errorf("package couplet has no alias for %s.%s", dir, name)
			}
		}
	}
}

func parsePackage(dir string) (files []*ast.File) {
	for _, name := range must(filepath.Glob(filepath.Join(dir, "*.go"))) {
		if !strings.HasSuffix(name, "_test.go") {
			files = append(files, must(parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)))
		}
	}
	return files
}

// declaredNames lists a package's exported types, constants and variables.
func declaredNames(dir string) map[string]bool {
	names := map[string]bool{}
	for _, file := range parsePackage(dir) {
		ast.FileExports(file)
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				return false
			case *ast.TypeSpec:
				names[n.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range n.Names {
					names[name.Name] = true
				}
			}
			return true
		})
	}
	return names
}
