package huggingface

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"specalign/internal/fault"
)

// readToken returns HF_TOKEN, or else the token that `hf auth login` stored, or else "".
func readToken() (string, error) {
	token := strings.TrimSpace(os.Getenv("HF_TOKEN"))
	path := locateTokenFile()
	if token != "" || path == "" {
		return token, nil
	}
	content, err := os.ReadFile(path)
	// A shared HF_HOME may hold another user's token, which a public model does not need.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	if err != nil {
		return "", fault.Input("read the Hugging Face token: %w; run `hf auth login`, or set HF_TOKEN", err)
	}
	token = strings.TrimSpace(string(content))
	if strings.ContainsFunc(token, unicode.IsControl) {
		return "", fault.Input("%s should contain one line with a token; run `hf auth login`, or set HF_TOKEN", path)
	}
	return token, nil
}

// locateTokenFile follows huggingface_hub, which uses ~/.cache on every operating system.
// It returns "" if the path depends on an unknown home directory, or if HF_HUB_DISABLE_IMPLICIT_TOKEN is true.
func locateTokenFile() string {
	switch strings.ToLower(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
	case "1", "on", "true", "yes":
		return ""
	}
	cacheDirectory := cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")
	hubDirectory := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cacheDirectory, "huggingface"))
	path := cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(hubDirectory, "token"))
	relativePath, isUnderHome := strings.CutPrefix(path, "~/")
	if !isUnderHome {
		return path
	}
	homeDirectory, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(homeDirectory, relativePath)
}
