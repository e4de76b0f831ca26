package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"

	"specalign/internal/fault"
	"specalign/internal/textfile"
)

// DefaultFile is read from the working folder when no other is named.
const DefaultFile = "config.json"

const envPrefix = "SPECALIGN_"

// layer is the settings from one source.
type layer []setting

func (l layer) find(key string) (setting, bool) {
	for _, s := range slices.Backward(l) {
		if s.key() == key && s.value != nil {
			return s, true
		}
	}
	return setting{}, false
}

// parse reads a file that holds the section at path.
func parse(f textfile.File, path ...string) (layer, error) {
	var value any
	if err := f.JSON(&value); err != nil {
		return nil, err
	}
	for _, name := range slices.Backward(path) {
		if outer, _ := value.(map[string]any); len(outer) != 1 || outer[name] == nil {
			value = map[string]any{name: value}
		}
	}
	return flatten(reflect.TypeFor[Config](), nil, value, func(path []string) string {
		at := 0
		for _, name := range path {
			at += max(0, strings.Index(f.Text[at:], strconv.Quote(name)))
		}
		return fmt.Sprintf("%s:%d", f.Path, f.LineAt(at))
	})
}

func builtin(source string) layer {
	l, err := parse(textfile.File{Text: source})
	if err != nil {
		panic("a built-in config is invalid: " + err.Error())
	}
	return l
}

// fileLayer reads providers.json and then the config. Only a config that was asked for must exist.
func fileLayer(named string) (layer, error) {
	path := named
	if named == "" {
		path = DefaultFile
	}
	providers, err := readLayer(filepath.Join(filepath.Dir(path), "providers.json"), false, "providers")
	if err != nil {
		return nil, err
	}
	rest, err := readLayer(path, named != "")
	return append(providers, rest...), err
}

func readLayer(path string, required bool, section ...string) (layer, error) {
	if !required && !textfile.Exists(path) {
		return nil, nil
	}
	f, err := textfile.Read(path, textfile.Document)
	if err != nil {
		return nil, err
	}
	return parse(f, section...)
}

// LoadDotEnv adds the variables in ./.env to the environment, without replacing any.
func LoadDotEnv() error {
	if info, err := os.Stat(".env"); err != nil || info.IsDir() { // a folder of that name is a Python virtualenv
		return nil
	}
	f, err := textfile.Read(".env", textfile.Document)
	if err != nil {
		return err
	}
	vars, err := godotenv.Unmarshal(f.Text)
	if _, nameless := vars[""]; err != nil || nameless { // the library's message would quote the file, keys and all
		return fault.Input(".env cannot be read: each line should be NAME=value, with its quotes closed")
	}
	for name, value := range vars {
		if os.Getenv(name) == "" {
			if err := os.Setenv(name, value); err != nil {
				return fault.Input(".env: %w", err)
			}
		}
	}
	return nil
}

// envLayer passes over a variable that names no section or holds a key: those have other uses.
func envLayer(environ []string) (layer, error) {
	var l layer
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		name, value, _ := strings.Cut(entry, "=")
		key, ours := strings.CutPrefix(name, envPrefix)
		key = strings.ToLower(key)
		section, _, _ := strings.Cut(key, "_")
		if _, known := child(reflect.TypeFor[Config](), section); !ours || !known || value == "" || strings.HasSuffix(key, "_key") {
			continue
		}
		path, ok := split(reflect.TypeFor[Config](), key, "_")
		if !ok {
			nearest := strings.ReplaceAll(nearestKey(strings.SplitN(key, "_", 2)), ".", "_")
			return nil, fault.Input("%s is not a setting; the nearest is %s", name, envPrefix+strings.ToUpper(nearest))
		}
		more, err := typedAt(path, value, name)
		if err != nil {
			return nil, err
		}
		l = append(l, more...)
	}
	return l, nil
}

// Flag is a setting from the command line.
type Flag struct {
	// Name is the flag as typed, and Key the dotted key that it sets.
	Name, Key, Value string
}

func flagLayer(flags []Flag) (layer, error) {
	var l layer
	for _, f := range flags {
		path, ok := split(reflect.TypeFor[Config](), f.Key, ".")
		if !ok {
			return nil, fault.Input("%s: %w", f.Name, unknownKey(strings.Split(f.Key, ".")))
		}
		more, err := typedAt(path, f.Value, f.Name)
		if err != nil {
			return nil, err
		}
		l = append(l, more...)
	}
	return l, nil
}

func typedAt(path []string, value, origin string) (layer, error) {
	t := reflect.TypeFor[Config]()
	for _, name := range path {
		t, _ = child(t, name)
	}
	return flatten(t, path, typed(value), func([]string) string { return origin })
}
