package store

import (
	"path/filepath"
	"testing"

	"specalign/internal/llm"
	"specalign/internal/record"
)

func TestImportKeepsEveryPaidReplyOnce(t *testing.T) {
	dir := t.TempDir()
	shared, reply := llm.Request{Sample: 99}, func(text string) llm.Reply { return llm.Reply{Text: text, Usage: llm.Usage{Input: 1}} }
	for i, name := range []string{"own", "a", "b"} {
		s := open(t, filepath.Join(dir, name), "redteam")
		must(t, save(s, shared, reply(name)), save(s, llm.Request{Sample: i}, reply(name)), save(s, llm.Request{Sample: 50}, reply("copied with the folder")),
			s.SaveState("policy:"+name, 1), s.SaveState("seed", i), s.Close())
	}
	for range 3 {
		s := open(t, filepath.Join(dir, "own"), "merge")
		must(t, s.Import(filepath.Join(dir, "a"), "0/2", "policy:"), s.Import(filepath.Join(dir, "b"), "1/2", "policy:"))
		var seed int
		spend, err1 := s.Spend("redteam", noPrice)
		got, _, err2 := s.Reply(llm.KeyFrom(shared.Key(), "1/2"))
		found, err3 := s.State("policy:b", new(int))
		_, err4 := s.State("seed", &seed)
		must(t, err1, err2, err3, err4, s.Close())
		if calls := record.Sum(spend).Calls; calls != 7 || got.Text != "b" || !found || seed != 0 {
			t.Fatalf("%d calls, the reply %q, the policy %t, the seed %d", calls, got.Text, found, seed)
		}
	}
}
