package export

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/textfile"
)

// Report describes an export. It is the output of --json, and what the card is made from.
type Report struct {
	Format string `json:"format"`
	// Folder holds Files, or would but for DryRun.
	Folder   string   `json:"folder"`
	Files    []string `json:"files"`
	DryRun   bool     `json:"dry_run"`
	NoSystem bool     `json:"no_system"`
	Filter   Filter   `json:"filter"`
	// Read counts the pairs of the source, and LeftOut those that the filter refused, by reason.
	Read    int            `json:"pairs_read"`
	Pairs   int            `json:"pairs"`
	LeftOut map[string]int `json:"left_out"`

	RowsBySplit         map[string]int               `json:"rows_by_split"`
	PairsBySplit        map[string]int               `json:"pairs_by_split"`
	PairsByKind         map[string]int               `json:"pairs_by_kind"`
	PairsByRule         map[string]int               `json:"pairs_by_rule"`
	PairsByVerification map[string]int               `json:"pairs_by_verification"`
	Authors             record.Sides[map[string]int] `json:"authors"`
	Lengths             Lengths                      `json:"lengths"`

	options Options
}

// Survey reads a pairs.jsonl and reports what exporting it gives. It writes nothing, and finds
// every fault in the input, of which a filter that leaves no pair is one.
func Survey(source string, o Options) (*Report, error) {
	if !textfile.Exists(source) {
		return nil, fault.Input("there is no %s to export; make pairs with `specalign run`, or name the run folder with --output", source)
	}
	type tally = map[string]int
	r := &Report{
		Format: o.Format.name, Folder: filepath.Join(filepath.Dir(source), o.Format.name), NoSystem: o.NoSystem, Filter: o.Filter,
		LeftOut: tally{}, RowsBySplit: tally{}, PairsBySplit: tally{}, PairsByKind: tally{}, PairsByRule: tally{}, PairsByVerification: tally{},
		Authors: record.Sides[tally]{Chosen: tally{}, Rejected: tally{}}, Lengths: newLengths(o.Format), options: o,
	}
	rules, tokens := map[string]bool{}, newCounter()
	for p, err := range Pairs(source) {
		if err != nil {
			return nil, err
		}
		r.Read++
		for _, id := range p.Rules {
			rules[id] = true
		}
		if reason := o.refuses(p); reason != "" {
			r.LeftOut[reason]++
		} else {
			r.add(o.prompt(p), tokens)
		}
	}
	for _, split := range r.Splits() {
		r.Files = append(r.Files, splitFile(split))
	}
	if o.Format.index != nil {
		r.Files = append(r.Files, indexFile)
	}
	r.Files = append(r.Files, CardFile)
	return r, r.vet(source, slices.Sorted(maps.Keys(rules)))
}

func (r *Report) add(p record.Pair, tokens *counter) {
	r.Pairs++
	r.PairsBySplit[p.Split]++
	r.PairsByKind[p.Kind]++
	r.PairsByVerification[p.Verified]++
	r.Authors.Chosen[p.Authors.Chosen]++
	r.Authors.Rejected[p.Authors.Rejected]++
	for _, id := range record.Union(nil, p.Rules...) {
		r.PairsByRule[id]++
	}
	for _, answers := range r.options.Format.answers(p) {
		r.RowsBySplit[p.Split]++
		r.Lengths.add(tokens.row(p.Messages, answers))
	}
}

func (r *Report) vet(source string, rules []string) error {
	if r.Read == 0 {
		return fault.Input("%s holds no pairs; the summary of `specalign run` says why a run made none", source)
	}
	for _, id := range r.Filter.Rules {
		if len(rules) > 0 && !slices.Contains(rules, id) {
			return fault.Input("--rule: no pair in %s is about %q; the nearest rule with pairs is %q", source, id, fault.Nearest(id, rules))
		}
	}
	if r.Pairs > 0 {
		return nil
	}
	var reasons []string
	for _, reason := range stats.ByCount(r.LeftOut) {
		reasons = append(reasons, fmt.Sprintf("%d %s", r.LeftOut[reason], reason))
	}
	hint := ""
	if r.LeftOut[noScore] > 0 {
		hint = "; checks_only pairs have no score, so --min-score leaves them out"
	}
	return fault.Input("the filters leave no pair of %s (%s), so no file was changed%s", source, strings.Join(reasons, ", "), hint)
}

// Splits lists the splits that have rows.
func (r *Report) Splits() []string {
	return slices.DeleteFunc(splits(), func(split string) bool { return r.RowsBySplit[split] == 0 })
}
