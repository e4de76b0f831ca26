package prompt

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func createTemplates(role, text string) fstest.MapFS {
	return fstest.MapFS{"prompts/" + role + ".tmpl": {Data: []byte(text)}}
}

func TestKeyDependsOnCustomTemplateOnly(t *testing.T) {
	customPath := filepath.Join(t.TempDir(), "custom.tmpl")
	err := os.WriteFile(customPath, []byte("Custom text."), 0o644)
	if err != nil {
		t.Fatal(err)
	}
	for _, role := range []string{"planner", "role_without_pinned_prefix"} {
		loadKey := func(builtinText, path string) string {
			loaded, err := Load(createTemplates(role, builtinText), role, path, 0)
			if err != nil {
				t.Fatal(err)
			}
			return loaded.Key
		}
		if loadKey("First.", "") != loadKey("Second.", "") || loadKey("First.", customPath) != loadKey("Second.", customPath) {
			t.Errorf("%s: the key depends on the built-in template", role)
		}
		if loadKey("First.", "") == loadKey("First.", customPath) {
			t.Errorf("%s: the key ignores the custom template", role)
		}
	}
}

func TestHashTemplatesDependsOnText(t *testing.T) {
	hash := HashTemplates(createTemplates("planner", "First."))
	if hash != HashTemplates(createTemplates("planner", "First.")) || hash == HashTemplates(createTemplates("planner", "Second.")) {
		t.Error("the hash must be equal for equal templates, and only for those")
	}
}
