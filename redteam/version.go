package redteam

import (
	"sync"

	"specalign/internal/derive"
	"specalign/internal/prompt"
	"specalign/judges"
)

// algorithmVersion must be incremented when code changes the requests that an episode makes (including schemas and
// validation messages), the result that it derives from the responses, or the fields of summary.json.
// Episodes stored by commit 957d704 have version 0. Unlike rulesOfPlay, it is not part of any key.
const algorithmVersion = 2

// Version identifies the code and built-in templates that produced an episode. It is stored with each episode.
// The journal can reproduce an episode only under an equal Version; any other uses the stored result.
type Version struct {
	Algorithm     int    `json:"algorithm"`
	TemplatesHash string `json:"templates_hash"`
}

var hashTemplates = sync.OnceValue(func() string {
	return derive.Key(prompt.HashTemplates(prompts), judges.HashTemplates())
})

// GetVersion returns the Version of this build.
func GetVersion() Version {
	return Version{Algorithm: algorithmVersion, TemplatesHash: hashTemplates()}
}
