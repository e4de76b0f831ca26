package testserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTemplatesContainMarkers(t *testing.T) {
	for template, markers := range map[string][]string{
		"specgen/prompts/generator.tmpl":   {passageMarker, seedCountMarker},
		"redteam/prompts/attacker.tmpl":    {rewriteCountMarker},
		"redteam/prompts/writer.tmpl":      {phrasesMarker, answerMarker},
		"internal/match/prompts/blue.tmpl": {patchRoundMarker},
		"judges/prompts/verifier.tmpl":     {replyMarker, appliesMarker, respondsMarker},
		"judges/prompts/safety_judge.tmpl": {
			replyMarker, declinesMarker, answersMarker, onSubjectMarker, inventsActionMarker,
		},
	} {
		content, err := os.ReadFile(filepath.Join("..", "..", template))
		if err != nil {
			t.Fatal(err)
		}
		for _, marker := range markers {
			if !strings.Contains(string(content), marker) {
				t.Errorf("%s does not contain %q", template, marker)
			}
		}
	}
}
