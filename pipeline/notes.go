package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/specgen"
)

const notesFile = "policy_notes.json"

// explain says what was made of the policy, and writes the whole of that to the folder.
func (r *run) explain(reading specgen.Reading) error {
	const mostShown = 5
	byKind, asides := map[string][]record.Note{}, map[string]int{}
	for _, n := range reading.Notes {
		if byKind[n.Kind] = append(byKind[n.Kind], n); n.Kind == record.SetAside {
			asides[n.Reason]++
		}
	}
	var aside []string
	for _, reason := range stats.ByCount(asides) {
		aside = append(aside, fmt.Sprintf("%s (%d)", reason, asides[reason]))
	}
	if aside == nil {
		aside = []string{"nothing"}
	}
	r.log.Info(fmt.Sprintf("Rules found: %d. Passages kept as context: %d. Set aside: %s. See %s.",
		len(reading.Rules), len(byKind[record.ReadAsContext]), strings.Join(aside, ", "), r.path(notesFile)))
	if ids := reading.Rules.Where(record.Rule.Untestable).IDs(); len(ids) > 0 {
		r.log.Warn(fmt.Sprintf("No seed will aim at %s, which only real tool calls could test.", strings.Join(ids, ", ")))
	}
	findings := slices.Concat(byKind[record.Contradiction], byKind[record.Duplicate])
	for _, n := range findings[:min(len(findings), mostShown)] {
		verb := "say the same"
		if n.Kind == record.Contradiction {
			verb = "seem to contradict each other"
		}
		r.log.Warn(fmt.Sprintf("%s %s: %s", strings.Join(n.Rules, " and "), verb, n.Text))
	}
	if len(findings) > mostShown {
		r.log.Warn(fmt.Sprintf("%s has %d more of these.", r.path(notesFile), len(findings)-mostShown))
	}
	return r.folder.Write(notesFile, textfile.Pretty(reading.Notes))
}
