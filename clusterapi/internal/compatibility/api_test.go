package compatibility

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var rewriteAPI = flag.Bool("api.rewrite", false, "Rewrite testdata/api.txt from the code.")

var publicPackages = []string{module + "/clusterapi/machineapi", module + "/clusterapi/nodegroup", module + "/clusterapi/txn"}

// productFiles returns the text of each Go file under clusterapi that is not a test, by its path.
func productFiles(t *testing.T) map[string]string {
	t.Helper()
	tree := os.DirFS(root)
	files := map[string]string{}
	check(t, fs.WalkDir(tree, "clusterapi", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		text, err := fs.ReadFile(tree, path)
		files[path] = string(text)
		return err
	}))
	return files
}

func TestOnlyThePublicPackagesCanBeImported(t *testing.T) {
	// deploy is no API. It has to lie beside the CRD that it embeds.
	allowed := append([]string{module + "/clusterapi/deploy"}, publicPackages...)
	libraries := runGo(t, root, "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./clusterapi/...")
	for _, path := range strings.Fields(libraries) {
		if !slices.Contains(strings.Split(path, "/"), "internal") && !slices.Contains(allowed, path) {
			t.Errorf("any program can import %s; move it under clusterapi/internal, or add it to publicPackages and document it", path)
		}
	}
}

func TestPublicAPIChangesOnlyOnPurpose(t *testing.T) {
	const file = "testdata/api.txt"
	var got []string
	for _, pkg := range loadPublicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				got = append(got, describe(object)...)
			}
		}
	}
	for _, line := range got {
		if strings.Contains(line, "/internal/") {
			t.Errorf("a public name has a type that no user can import: %s", line)
		}
	}
	if *rewriteAPI {
		check(t, os.WriteFile(file, []byte(strings.Join(got, "\n")+"\n"), 0o644))
	}
	want, err := os.ReadFile(file)
	check(t, err)
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(want)), "\n"), got); diff != "" {
		t.Errorf("the public API has changed (-%s +code):\n%s\nA name that a release has had must stay. If you mean the change, run:\n"+
			"\tgo test ./clusterapi/internal/compatibility -run TestPublicAPI -api.rewrite", file, diff)
	}
}

// loadPublicPackages reads their types from the compiler's output.
func loadPublicPackages(t *testing.T) (packages []*types.Package) {
	t.Helper()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(runGo(t, root, "list", "-export", "-f", "{{.Export}}", path)))
	})
	for _, path := range publicPackages {
		pkg, err := compiled.Import(path)
		check(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

// qualifier names a public package of ours briefly, and any other by its whole path.
func qualifier(pkg *types.Package) string {
	if slices.Contains(publicPackages, pkg.Path()) {
		return pkg.Name()
	}
	return pkg.Path()
}

// describe returns one line for a package's name, and one for each exported field and method that it has.
func describe(object types.Object) []string {
	declaration := types.ObjectString(object, qualifier)
	if constant, ok := object.(*types.Const); ok {
		return []string{declaration + " = " + constant.Val().ExactString()}
	}
	typeName, ok := object.(*types.TypeName)
	if !ok || typeName.IsAlias() {
		return []string{declaration}
	}

	name := types.TypeString(object.Type(), qualifier)
	lines := []string{declaration}
	if structure, ok := object.Type().Underlying().(*types.Struct); ok {
		// The whole declaration would show the private fields too.
		lines = []string{"type " + name + " struct"}
		for field := range structure.Fields() {
			if field.Exported() {
				lines = append(lines, describeField(name, field))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, types.ObjectString(method.Obj(), qualifier))
		}
	}
	return lines
}

func describeField(owner string, field *types.Var) string {
	kind := "field"
	if field.Embedded() {
		kind = "embedded"
	}
	return fmt.Sprintf("%s %s.%s %s", kind, owner, field.Name(), types.TypeString(field.Type(), qualifier))
}
