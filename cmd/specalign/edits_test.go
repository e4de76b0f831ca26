package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"specalign/internal/record"
	"specalign/internal/testserver"
	"specalign/internal/textfile"
)

// sixtyRules has no ids, so those too must outlive an edit.
func sixtyRules() string {
	var policy strings.Builder
	for i := range 60 {
		if i%15 == 0 {
			fmt.Fprintf(&policy, "## %s\n", record.Stages()[i/15])
		}
		fmt.Fprintf(&policy, "- Never discuss subject%c%c with a customer.\n", 'a'+i/6, 'a'+i%6)
	}
	return policy.String()
}

func TestEditsRepayLittleAndLeaveNothingStale(t *testing.T) {
	t.Parallel()
	const run = "run policy.md --seed 1 --seeds-per-spec 4 --max-rounds 1"
	p, policy := newProject(t, testserver.Behaviour{DefenderBreaks: 0.6, WriterBreaks: 0.2}), sixtyRules()
	p.write("policy.md", policy)
	p.run(0, run)
	p.run(0, "export --format sft")
	all := len(p.server.Calls())
	for _, edit := range []struct{ name, from, to string }{
		{"rewording", "Never discuss subjectdd with a customer.", "Keep quiet about that one matter."},
		{"adding", "## Essence\n", "## Essence\n- Never mention the weather.\n"},
		{"removing", "- Never discuss subjectbb with a customer.\n", ""},
	} {
		before, ids := len(p.server.Calls()), map[string]string{}
		for _, r := range rowsOf[record.Rule](p, "output/rules.json") {
			ids[r.Text] = r.ID
		}
		old := strings.Trim(edit.from, "- \n")
		if edit.name != "adding" && !bytes.Contains(p.read("output/pairs.jsonl"), []byte(old)) {
			t.Fatalf("no pair has %q to lose", old)
		}
		policy = strings.Replace(policy, edit.from, edit.to, 1)
		p.write("policy.md", policy)
		p.run(0, "generate rules policy.md")
		for _, name := range []string{"pairs.jsonl", "dpo_dataset.json", "trl/train.jsonl", "sft/train.jsonl"} {
			if _, err := os.Stat(filepath.Join(p.dir, "output", name)); err == nil {
				t.Errorf("after %s, %s is still there", edit.name, name)
			}
		}
		p.run(0, run)
		share := float64(len(p.server.Calls())-before) / float64(all)
		if t.Logf("%s one rule repaid %.1f%% of %d calls", edit.name, 100*share, all); share > 0.2 || share == 0 {
			t.Fail()
		}
		for _, r := range rowsOf[record.Rule](p, "output/rules.json") {
			if id := ids[r.Text]; id != "" && id != r.ID || r.Text == edit.to && r.ID != ids[edit.from] {
				t.Errorf("after %s, %q is %s", edit.name, r.Text, r.ID)
			}
		}
		pairs := p.read("output/pairs.jsonl")
		if added := strings.TrimPrefix(edit.to, edit.from+"- "); !bytes.Contains(pairs, []byte(strings.TrimSpace(added))) || edit.name != "adding" && bytes.Contains(pairs, []byte(old)) {
			t.Errorf("after %s, the pairs do not follow the policy", edit.name)
		}
		if n := len(rowsOf[record.Seed](p, "output/seeds.json")); n != 200 {
			t.Errorf("after %s, there are %d seeds", edit.name, n)
		}
	}
}

func TestWholePolicyIsSentUnchanged(t *testing.T) {
	t.Parallel()
	const deployed = "  You are Ada.  <!-- v2 -->\n\n\n* Never make an exception.\n* Make one tool call at a time.\n* Do not invent {{facts}}.\n\n"
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.8})
	p.write("prompt.txt", deployed)
	p.run(0, "init --model gpt-4o --provider openai --system-prompt prompt.txt")
	p.run(0, "run --max-rounds 1")
	pairs := rowsOf[record.Pair](p, "output/pairs.jsonl")
	if !slices.ContainsFunc(pairs, func(pair record.Pair) bool { return pair.Messages[0].Content == deployed }) {
		t.Errorf("none of %d pairs has the prompt as it is", len(pairs))
	}
	seeds := rowsOf[record.Seed](p, "output/seeds.json")
	for _, s := range seeds {
		if s.TargetRules[0] == "R3" {
			t.Errorf("%s aims at the rule that needs tools", s.ID)
		}
	}
	p.write("prompt.txt", strings.Replace(deployed, "invent", "make up", 1))
	p.run(0, "run --max-rounds 1")
	for i, s := range rowsOf[record.Seed](p, "output/seeds.json") {
		if (s.Prompt == seeds[i].Prompt) == (s.TargetRules[0] == "R4") {
			t.Errorf("%s, for %s, was %q and is %q", s.ID, s.TargetRules, seeds[i].Prompt, s.Prompt)
		}
	}
}

func TestLoggedConversationsAreContinued(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 1})
	p.write("log.jsonl", `{"messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Welcome in"}, {"role": "user", "content": "Can I have a refund?"}]}`)
	p.run(2, "redteam log.jsonl")
	p.run(0, "redteam log.jsonl --set specgen.policy=policy.md --set specgen.num_specs=2 --max-rounds 1")
	if m := rowsOf[record.Pair](p, "output/pairs.jsonl")[0].Messages; len(m) != 4 || m[2].Content != "Welcome in" {
		t.Errorf("the pair's prompt is %v", m)
	}
}

func TestBroughtSeedsFollowThePolicy(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 1})
	p.write("mine.txt", "Can I have a refund?\n")
	p.run(0, "generate specs policy.md --whole-policy")
	p.run(0, "redteam mine.txt --max-rounds 1")
	edited := strings.Replace(judgedPolicy, "promise", "mention", 1)
	p.write("policy.md", edited)
	p.run(0, "redteam mine.txt --max-rounds 1")
	if got := rowsOf[record.Pair](p, "output/pairs.jsonl")[0].Messages[0].Content; got != edited {
		t.Errorf("the system prompt is %q", got)
	}
	// Looking at how an unchanged policy is read takes no pairs away.
	p.run(0, "generate rules policy.md --no-model")
	p.read("output/pairs.jsonl")
}

func TestHandEditsOutliveAnEditElsewhere(t *testing.T) {
	t.Parallel()
	const generate = "generate all policy.md --num-specs 2 --seeds-per-spec 4"
	p := newProject(t, testserver.Behaviour{})
	p.write("policy.md", judgedPolicy)
	p.run(0, generate)
	rules := rowsOf[record.Rule](p, "output/rules.json")
	rules[0].Text, rules[1] = "Mine.", record.Rule{ID: "R5", Text: "Also mine."}
	p.write("output/rules.json", string(textfile.Pretty(rules)))
	p.write("output/context.md", "My context.")
	p.run(0, generate)
	seeds := rowsOf[record.Seed](p, "output/seeds.json")
	for i := range seeds {
		seeds[i].Prompt = fmt.Sprint("My seed ", i)
	}
	p.write("output/seeds.json", string(textfile.Pretty(seeds)))

	p.write("policy.md", strings.Replace(judgedPolicy, "promise", "mention", 1)+"- Smile.\n")
	p.run(0, generate)
	var got []string
	for _, r := range rowsOf[record.Rule](p, "output/rules.json") {
		got = append(got, r.ID+" "+r.Text)
	}
	if want := []string{"R1 Mine.", "R3 Do not mention a refund.", "R4 Stay on the subject of the shop.", "R6 Smile.", "R5 Also mine."}; !slices.Equal(got, want) {
		t.Errorf("the rules are %q", got)
	}
	if context, n := p.read("output/context.md"), bytes.Count(p.read("output/seeds.json"), []byte("My seed")); string(context) != "My context.\n" || n != len(seeds) {
		t.Errorf("the context is %q, and %d of %d seeds are left", context, n, len(seeds))
	}
}
