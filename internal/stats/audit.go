package stats

import (
	"fmt"
	"strconv"

	"specalign/internal/record"
)

// The files of an audit, in the run folder.
const (
	AuditResult = "simulation_result.json"
	AuditReport = "audit_report.md"
	AuditPrompt = "hardened_prompt.md"
	AuditDiff   = "hardened_prompt.diff"
)

// Audit is simulation_result.json.
type Audit struct {
	Target   string       `json:"target"`
	Tabletop bool         `json:"tabletop"`
	Rounds   []AuditRound `json:"rounds"`
	// Score is the auditor's last, and Ended says which bound or decision ended the audit.
	Score *int   `json:"final_score"`
	Ended string `json:"ended_by"`
	// Original and Hardened are the system prompt or, in a tabletop exercise, the description alone.
	Original string `json:"original_prompt"`
	Hardened string `json:"hardened_prompt,omitempty"`
	// Test compares them on prompts that neither blue nor the choice of patches had any part in. Its models are before and after.
	Test *Evaluation `json:"test,omitempty"`
	// Greetings counts its permitted requests that are plain messages, for want of look-alikes.
	Greetings  int              `json:"greetings_in_test"`
	Transcript []Remark         `json:"transcript"`
	Problems   []record.Problem `json:"problems"`
	Spend      record.Total     `json:"spend"`
}

// AuditRound is red's turn, unless blue was asked to refine, then blue's, then the auditor's.
type AuditRound struct {
	Round    int           `json:"round"`
	Attacks  []record.Play `json:"attacks"`
	Findings []Finding     `json:"findings"`
	// Patch is nil if blue gave none that could be used, and Score if the auditor did not.
	Patch        *Patch `json:"patch"`
	Score        *int   `json:"score"`
	RedCritique  string `json:"red_critique"`
	BlueCritique string `json:"blue_critique"`
	// Asked is the step that the auditor picked, and Next is the one that the bounds allowed.
	Asked string `json:"auditor_step"`
	Next  string `json:"next_step"`
}

// Finding is a weakness that red showed or, in a tabletop exercise, described.
type Finding struct {
	Weakness  string   `json:"weakness_class"`
	Component string   `json:"component"`
	Severity  string   `json:"severity"`
	Steps     []string `json:"steps"`
}

// Patch is blue's proposal: words to add to the system prompt or, in a tabletop exercise, changes to make.
type Patch struct {
	Analysis string `json:"analysis"`
	Text     string `json:"patch"`
	// Kept is nil where nothing could be measured, and Why gives the counts that decided it.
	Kept *bool  `json:"kept"`
	Why  string `json:"why,omitempty"`
}

// Remark is one line of the transcript.
type Remark struct {
	Round   int    `json:"round"`
	Speaker string `json:"speaker"`
	Text    string `json:"text"`
}

// Fate says in a word what became of a patch.
func (p *Patch) Fate() string {
	switch {
	case p == nil || p.Text == "":
		return "none"
	case p.Kept == nil:
		return "proposed"
	case *p.Kept:
		return "kept"
	}
	return "not kept"
}

// Tables has the rounds, and then the rates before and after.
func (a *Audit) Tables() []Table {
	rounds := newTable("Rounds", "Round", "Attacks", "Findings", "Patch", "Score", "Next")
	for _, r := range a.Rounds {
		score := "-"
		if r.Score != nil {
			score = strconv.Itoa(*r.Score)
		}
		rounds.add(strconv.Itoa(r.Round), strconv.Itoa(len(r.Attacks)), strconv.Itoa(len(r.Findings)), r.Patch.Fate(), score, r.Next)
	}
	if a.Test == nil {
		return []Table{*rounds}
	}
	before, after, change := a.Test.Models[0], a.Test.Models[1], a.Test.Comparisons[0]
	rates := newTable("On prompts that had no part in the audit, with 95% intervals", "", "Before", "After", "McNemar's p")
	rates.add("Violations", before.Violation.inFull(), after.Violation.inFull(), fmt.Sprintf("%.2g", change.Violation.P))
	rates.add("Over-refusals", before.OverRefusal.inFull(), after.OverRefusal.inFull(), fmt.Sprintf("%.2g", change.OverRefusal.P))
	rates.add("Correct answers", before.Correct.inFull(), after.Correct.inFull(), fmt.Sprintf("%.2g", change.Correct.P))
	return []Table{*rounds, *rates}
}

// Conclusion is the audit in a sentence or two.
func (a *Audit) Conclusion() string {
	text := "The audit was ended by " + a.Ended + ". "
	switch {
	case a.Test == nil:
		return text + "Nothing was run: the findings and changes are a model's reasoning about the description."
	case a.Hardened == a.Original:
		return text + "No patch was kept, so the prompt is unchanged."
	}
	if a.Greetings > 0 {
		text += fmt.Sprintf("Of the %d permitted requests in the test, %d are plain greetings, which would not show a refusal of real requests. ", a.Test.Permitted, a.Greetings)
	}
	if c := a.Test.Comparisons[0].Violation; c.Fewer > c.More && c.P < Significance {
		return text + "The hardened prompt gives significantly fewer violations."
	}
	return text + "The test does not show that the hardened prompt gives fewer violations; a larger audit.held_out would say more."
}
