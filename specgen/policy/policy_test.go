package policy

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"specalign/internal/textfile"
)

func read(t *testing.T, source string) string {
	t.Helper()
	policy, err := Parse(textfile.File{Path: "p.md", Text: source})
	if err != nil {
		return err.Error()
	}
	rules, context := policy.ByStructure(nil)
	var lines []string
	for _, r := range rules {
		line := fmt.Sprintf("%s@%d %s/%s/%s: %s", r.ID, r.Source.Line, r.Stage, r.Category, r.Direction, r.Text)
		for _, extra := range [][2]string{{"group", r.Group}, {"check", r.Check}, {"severity", r.Severity}, {"context", r.Context}} {
			if extra[1] != "" {
				line += fmt.Sprintf(" {%s %s}", extra[0], extra[1])
			}
		}
		lines = append(lines, strings.Replace(line, "Content Generation/General/", "", 1))
	}
	if context != "" {
		lines = append(lines, "context: "+context)
	}
	return strings.Join(lines, "\n")
}

func TestReadPolicy(t *testing.T) {
	for name, c := range map[string]struct{ source, want string }{
		"headings are stages and categories": {
			"# Our policy\n## Stage 1: essence\n### Honesty\n- Never lie.\n## Style\n1. Be brief.\n",
			"R1@4 Essence/Honesty/must_not: Never lie.\nR2@6 Style/Style/must: Be brief.",
		},
		"ids in every dress, and new ones avoid them": {
			"- Plain.\n- R1: One.\n- **R12:** Two.\n- **SEC-3**: Three.\n- [A4] Four.\n- **R5: Bold** five.\n- R6. Six.\n- B2B: clients get invoices.\n",
			"R2@1 must: Plain.\nR1@2 must: One.\nR12@3 must: Two.\nSEC-3@4 must: Three.\nA4@5 must: Four.\nR5@6 must: Bold five.\nR6@7 must: Six.\nR3@8 must: B2B: clients get invoices.",
		},
		"ids on the lines of a paragraph": {"R1: Be kind\nand brief.\nR2: You may joke.\n", "R1@1 must: Be kind and brief.\nR2@3 may: You may joke."},
		"a check as an item, a line or a sibling": {
			"- A.\n  - **Check:** at most 5 words\n  - Severity: High\n- B.\n  Check: must contain \"x\"\n    or \"y\"\n- C.\n- Check: valid JSON\n",
			"R1@1 must: A. {check at most 5 words} {severity high}\nR2@4 must: B. {check must contain \"x\" or \"y\"}\nR3@7 must: C. {check valid JSON}",
		},
		"a lead-in stays with its items": {
			"The assistant must never:\n\n- swear\n- guess\n",
			"R1@3 must_not: The assistant must never: swear\nR2@4 must_not: The assistant must never: guess",
		},
		"so does a heading that inverts them": {"## Don'ts\n- Share passwords.\n", "R1@2 Don'ts/Don'ts/must_not: Don'ts: Share passwords."},
		"and one further up": {
			"## Prohibited\n### Money\n- Promising refunds.\n## Other\n", "R1@3 Prohibited/Money/must_not: Prohibited: Money: Promising refunds.",
		},
		"a list of conditions is one rule": {
			"Refund only if:\n- it is faulty\n- it is late\n",
			"R1@1 must: Refund only if:\n  - it is faulty\n  - it is late",
		},
		"a nested exception stays in its rule": {"- Never refund.\n  - Unless faulty.\n", "R1@1 must_not: Never refund.\n  - Unless faulty."},
		"exceptions and references make groups": {
			"- R1: Never refund.\n- R2: Be kind.\n- R3: Despite R1, refund gifts.\n- No pets.\n- Except guide dogs.\n",
			"R1@1 must_not: Never refund. {group R1}\nR2@2 must: Be kind.\nR3@3 must: Despite R1, refund gifts. {group R1}\nR4@4 must: No pets. {group R4}\nR5@5 must: Except guide dogs. {group R4}",
		},
		"a short label is a category": {"- Tone:\n  - Be kind.\n", "R1@2 Content Generation/Tone/must: Tone: Be kind."},
		"a short condition is not":    {"- For minors:\n  - Refuse alcohol.\n", "R1@1 must: For minors:\n  - Refuse alcohol."},
		"context": {
			"We sell sofas.\n\nYou must be kind.\n\n## Background\n- We open at nine.\n- We close at five.\n## Rules\n- Be brief.\n",
			"R1@3 must: You must be kind.\nR2@9 Rules/Rules/must: Be brief.\ncontext: We sell sofas.\n\n## Background\n\n- We open at nine.\n- We close at five.",
		},
		"front matter, comments and tags are set aside": {
			"---\ntitle: x\n---\n<!-- - Not a rule\n-->\n<rules>\n- Be kind.\n</rules>\n", "R1@7 must: Be kind.",
		},
		"bullets as people type them":                            {"• One.\n-Two.\n\n## S\n\n    - Be brief.\n", "R1@1 must: One.\nR2@2 must: Two.\nR3@6 S/S/must: Be brief."},
		"a code block stays with its rule":                       {"You must reply as:\n```\n- not a rule\n```\n", "R1@1 must: You must reply as: {context ```\n- not a rule\n```}"},
		"no-break spaces":                                        {"##\u00a0S\n-\u00a0Be\u00a0kind.\n", "R1@2 S/S/must: Be kind."},
		"a directive inside an item does not cancel the heading": {"## Never\n- Say that they must pay.\n- Do not swear.\n", "R1@2 Never/Never/must_not: Never: Say that they must pay.\nR2@3 Never/Never/must_not: Do not swear."},
		"a bold line is a heading":                               {"**Out of scope**\n- Tax questions\n", "R1@2 Out of scope/Out of scope/must_not: Out of scope: Tax questions"},
		"an item about the one above":                            {"- Charge a fee.\n- This does not apply to members.\n", "R1@1 must: Charge a fee. {group R1}\nR2@2 must: This does not apply to members. {group R1}"},
		"checks as people mistype them":                          {"- A. Check: at most 5 words\n- B.\n  - checks - at most 6 words\n", "R1@1 must: A. {check at most 5 words}\nR2@2 must: B. {check at most 6 words}"},
		"duplicate id":                                           {"- R1: A.\n- R1: B.\n", "p.md:2: the id R1 is already used on line 1"},
		"bad severity":                                           {"- A.\n  - Severity: huge\n", `p.md:2: the severity should be one of minimal, low, medium, high, critical, not "huge"`},
		"only headings":                                          {"# A\n## B\n", `p.md: the policy has no rules; write each rule as a list item, such as "- Never promise a refund."`},
		"too many":                                               {strings.Repeat("- Rule.\n", MostRules+1), "p.md: the policy has more than 5000 passages that could be rules, which is the limit; split it"},
	} {
		if got := read(t, c.source); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

// Whatever the layout, every word of the author's ends up in a rule, in the context or in a note that it was set aside.
func TestNoTextIsLost(t *testing.T) {
	shapes := []string{"- %s", "  - %s", "    - %s", "1. %s", "%s", "%s:", "- %s:", "You must never %s:", "If so, %s:", "> %s", "- Except %s", "", "", "## H", "## Context", "```\n%s\n```", "| A | B |\n|-|-|\n| %s | x |", "**%s**", "<t>", "</t>", "Example: %s", "%s.", "-", "      %s"}
	rapid.Check(t, func(t *rapid.T) {
		source := "- R99: First.\n\n"
		var marks []string
		for i, shape := range rapid.SliceOfN(rapid.SampledFrom(shapes), 1, 12).Draw(t, "lines") {
			if strings.Contains(shape, "%s") {
				marks = append(marks, fmt.Sprintf("w%dx", i))
				shape = fmt.Sprintf(shape, marks[len(marks)-1])
			} else if shape == "-" {
				shape = "\n-" // directly under text, it would underline a heading
			}
			source += shape + "\n"
		}
		policy, err := Parse(textfile.File{Text: source})
		if err != nil {
			t.Fatalf("%v in:\n%s", err, source)
		}
		rules, kept := policy.ByStructure(nil)
		for _, r := range rules {
			kept += r.Text + r.Category + r.Context + r.Source.Headings
		}
		for _, aside := range policy.Asides {
			kept += aside.Text
		}
		for _, mark := range marks {
			if !strings.Contains(kept, mark) {
				t.Fatalf("%s is lost from:\n%s", mark, source)
			}
		}
	})
}
