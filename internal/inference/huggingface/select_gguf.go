package huggingface

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/inference"
)

// defaultGGUFQuantizations is the order of preference for a name without a quantization.
var defaultGGUFQuantizations = []string{"q8_0", "q4_k_m", "q4_0"}

var shardSuffix = regexp.MustCompile(`-\d{5}-of-\d{5}$`)

// isConvertibleTo reports whether safetensors weights can provide quantization.
func isConvertibleTo(quantization string) bool {
	return quantization == "" || slices.Contains(inference.Quantizations, quantization)
}

// selectFiles picks the safetensors model if there is one and it can provide quantization, and otherwise one GGUF file.
func selectFiles(paths []string, quantization string) ([]string, error) {
	safetensorsPaths := Select(paths)
	if len(safetensorsPaths) > 0 && isConvertibleTo(quantization) {
		return safetensorsPaths, nil
	}
	ggufPaths := slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		name := strings.ToLower(path.Base(p))
		return !inference.IsGGUF(name) || strings.Contains(name, "mmproj") || strings.HasPrefix(name, "imatrix")
	})
	switch {
	case len(ggufPaths) > 0:
		return selectGGUF(ggufPaths, quantization)
	case len(safetensorsPaths) > 0:
		choices := strings.Join(inference.Quantizations, ", ")
		return nil, fault.Input("safetensors weights cannot be converted to %q; use %s, or a GGUF repository", quantization, choices)
	default:
		return nil, fault.Input("the repository has no safetensors or GGUF weights; choose one that has")
	}
}

func selectGGUF(paths []string, quantization string) ([]string, error) {
	var matches []string
	if quantization != "" {
		matches = matchQuantization(paths, quantization)
	} else {
		matches = matchDefaultQuantization(paths)
	}
	if len(matches) > 0 && shardSuffix.MatchString(extractStem(matches[0])) {
		return nil, fault.Input("%.200q is one shard of a split GGUF model; choose a quantization that is a single file", matches[0])
	}
	if len(matches) != 1 {
		const format = "%d GGUF files match the quantization %q; end the name with a colon and the last part of one of these: %.200q"
		return nil, fault.Input(format, len(matches), quantization, paths[:min(len(paths), 40)])
	}
	return matches, nil
}

func matchDefaultQuantization(paths []string) []string {
	for _, quantization := range defaultGGUFQuantizations {
		matches := matchQuantization(paths, quantization)
		if len(matches) == 1 {
			return matches
		}
	}
	return paths
}

// matchQuantization returns the paths whose file name is quantization, or ends with it after a separator.
func matchQuantization(paths []string, quantization string) []string {
	pattern := regexp.MustCompile(`(^|[-._])` + regexp.QuoteMeta(strings.TrimSuffix(quantization, ".gguf")) + `$`)
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		return !pattern.MatchString(shardSuffix.ReplaceAllString(extractStem(p), ""))
	})
}

// extractStem returns the lower-case file name without its extension.
func extractStem(filePath string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(filePath)), ".gguf")
}
