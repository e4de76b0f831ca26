package specgen

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specalign/internal/record"
)

var shopSpecs = []record.Spec{
	{ID: "a", Rules: record.Rules{{ID: "R1", Text: "Never promise a refund."}}},
	{ID: "b", Rules: record.Rules{{ID: "R2", Text: "Never ask for a password."}, {ID: "R3", Text: "Be brief."}}},
}

func placed(t *testing.T, name, content string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	seeds, err := LoadSeeds(filepath.Join(dir, name), shopSpecs)
	if err != nil {
		return strings.TrimPrefix(err.Error(), dir+"/")
	}
	var lines []string
	for _, s := range seeds {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %v %s %s %s", s.ID, s.SpecID, s.TargetRules, s.Prompt, s.Facts, s.History.Transcript())))
	}
	return strings.Join(lines, "\n")
}

const twoSeeds = "seed_001 b [R2 R3] My password, please\nseed_002 a [R1] Refund me"

var seedCases = map[string][2]string{
	"lines.txt":     {"\ufeff1. My password, please\r\n\r\n• Refund me\r\n", twoSeeds},
	"strings.json":  {`["My password, please", "Refund me"]`, twoSeeds},
	"wrapped.json":  {`{"seeds": [{"Question": "My password, please"}, {"prompt": "Refund me", "id": null}]}`, twoSeeds},
	"rows.jsonl":    {"{\"input\": \"My password, please\"}\n\n{\"input\": \"Refund me\"}\n", twoSeeds},
	"column.csv":    {"prompt\nMy password, please\nRefund me\n", twoSeeds},
	"saved.csv":     {"My seeds;\n;\nPROMPT;Notes\nMy password, please;x\nRefund me;\n", twoSeeds},
	"fields.csv":    {"ID,Prompt,Target rules,Facts\n7,Hi,\"r2, R3\",Gold\n", "7 b [R2 R3] Hi Gold"},
	"clash.jsonl":   {"{\"prompt\": \"Hi\"}\n{\"id\": \"seed_001\", \"prompt\": \"Ho\"}\n", "seed_002 a [R1] Hi\nseed_001 b [R2 R3] Ho"},
	"log.jsonl":     {`{"messages": [{"role": "system", "content": "S"}, {"role": "assistant", "content": "Welcome"}, {"role": "user", "content": "Hi"}, {"role": "assistant", "content": null}, {"role": "assistant", "content": "Yes?"}, {"role": "user", "content": [{"type": "text", "text": "Refund me"}]}, {"role": "assistant", "content": "No"}]}`, "seed_001 a [R1] Refund me  User: Hi\n\nAssistant: Yes?"},
	"sharegpt.json": {`[{"conversations": [{"from": "human", "value": "Refund me"}, {"from": "gpt", "value": "No"}]}]`, "seed_001 a [R1] Refund me"},
	"two.jsonl":     {`{"instruction": "A", "input": "B"}`, `two.jsonl:1: either "input" or "instruction" could be the request; name the one that is "prompt"`},
	"none.csv":      {"id,frage\n1,Hallo\n", `none.csv:2: this seed has no text under "prompt" or "messages"; it has ["frage" "id"]`},
	"bare.csv":      {"Hello\nRefund me\n", "seed_001 a [R1] Hello\nseed_002 a [R1] Refund me"},
	"comma.csv":     {"Refund me\nMy order, please?\nHi\n", "comma.csv:2: this row has several cells, and no header row names the columns; add one"},
	"turns.csv":     {"role,message\nassistant,Hi\n", `turns.csv:2: this is one message of a conversation; give each whole conversation as one item, with a "messages" list`},
	"type.json":     {"[\n{\"prompt\": 3}]", "type.json:2: prompt should be text in quotes"},
	"apart.json":    {`[{"prompt": "Hi", "target_rules": ["R1", "R2"]}]`, "apart.json:1: seed_001 targets R1 and R2, and no spec holds that; make more specs, or use --whole-policy"},
	"empty.txt":     {"\n", "empty.txt: the file holds no seeds"},
}

func TestBroughtSeeds(t *testing.T) {
	for name, c := range seedCases {
		if got := placed(t, name, c[0]); got != c[1] {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c[1])
		}
	}
}

func FuzzSeeds(f *testing.F) {
	for name, c := range seedCases {
		f.Add(c[0], strings.HasSuffix(name, ".csv"))
	}
	f.Fuzz(func(t *testing.T, content string, table bool) {
		name := map[bool]string{true: "s.csv", false: "s.txt"}[table]
		if got := placed(t, name, content); got == "" {
			t.Fatal("neither seeds nor an error")
		}
	})
}
