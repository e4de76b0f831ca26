package ollama

import (
	"fmt"
	"slices"
)

const (
	// firstVersionWithJinja is the earliest version known to run llama-server, which renders a GGUF file's own chat template.
	firstVersionWithJinja = "0.30.11"
	// firstVersionWithoutConverter no longer converts safetensors to GGUF, and rejects quantize: "q8_0".
	firstVersionWithoutConverter = "0.34.1"
)

// isVersionAtLeast compares MAJOR.MINOR.PATCH, and ignores a suffix such as -rc1.
func isVersionAtLeast(version, minimum string) bool {
	return slices.Compare(parseVersion(version), parseVersion(minimum)) >= 0
}

func parseVersion(version string) []int {
	parts := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &parts[0], &parts[1], &parts[2]) // a missing part stays 0
	return parts
}
