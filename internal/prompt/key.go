package prompt

import (
	"io/fs"

	"specalign/internal/derive"
)

// computeKey returns the part of stored keys that identifies role's prompt. It depends on customText, the user's
// template, and never on the built-in template, so that rewording a built-in template invalidates no stored work.
func computeKey(role, customText string) (string, error) {
	prefix, isPinned := pinnedPrefixes[role]
	if !isPinned {
		return derive.Key(role, customText), nil
	}
	return prefix.ComputeKey(customText)
}

// pinnedPrefixes holds the hash state after each role's built-in template at commit 957d704, whose keys were
// derive.Key(builtinText, customText). Output directories store those keys: never change, add or remove an entry.
var pinnedPrefixes = map[string]derive.Prefix{
	"generator": "c2hhA9qOZX3w5OZx01mp0olvMAeNXKXwGahibrp3KbsDM6HSZ2VzIHRvIHdyaXRlOiB7ey5D" +
		"b3VudH19Cnt7ZW5kfX0KAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABEh",
	"attacker": "c2hhA4uhLKZg9/3J9D4nJdS+iBjLVyiBS0DoeVDXabq9gPrLZW50IHBhcmFwaHJhc2VzIHRv" +
		"IHdyaXRlOiB7ey5Db3VudH19Cnt7ZW5kfX0KAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABJt",
	"defender": "c2hhA8204LmNIOB0cL2FLch410+e06o6bLZNkOZYvdE+FZ6gb3cuCnt7ZW5kfX0KAAAAAAAA" +
		"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAALM",
	"planner": "c2hhA2ny+loomP4kMy2YKEJifoQkyYrzpMVkx7F/h4g1k4kZZXF1ZXN0IiAuU2VlZC5Qcm9t" +
		"cHR9fQp7e2VuZH19CgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAYf",
	"writer": "c2hhA9Hxv0rcqyXjZCFSxnT38DU6H5yu4bYJ+eJN6wn16cn2eS57e2VuZH19KQp7e2VuZH19" +
		"e3tlbmR9fQoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAYa",
	"quality_judge": "c2hhAy+ENWO9Rcf3058nWnH8OO/81/yXJIBZFY6PceXCY1YtClRoZSByZXNwb25zZSB0byBy" +
		"YXRlOgp7e2ZlbmNlICJyZXNwb25zZSIgLlJlc3BvbnNlfX0Ke3tlbmR9fQoAAAAAAAAAAAW+",
	"safety_judge": "c2hhA1x8PsUTcGtMoaTpe9zHwY0h4HAco2aMlrKtmKnqw3ZtdWRnZToKe3tmZW5jZSAicmVz" +
		"cG9uc2UiIC5SZXNwb25zZX19Cnt7ZW5kfX0KAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAtt",
	"verifier": "c2hhA1s4+U61VbhVM9QFcAu4P0Z0eCaafITtWFofGD6JsgtSY2UgInJlc3BvbnNlIiAuUmVz" +
		"cG9uc2V9fQp7e2VuZH19CgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwi",
}

// HashTemplates returns a hash of the paths and contents of all files in builtin, which must be an embedded file system.
func HashTemplates(builtin fs.FS) string {
	var parts []string
	err := fs.WalkDir(builtin, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(builtin, path)
		parts = append(parts, path, string(content))
		return err
	})
	if err != nil {
		panic("the built-in templates cannot be read: " + err.Error())
	}
	return derive.Key(parts...)
}
