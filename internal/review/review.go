// Package review keeps a person's decisions on pairs. A decision follows a pair's text and not its
// id, so it survives any rerun that makes the same pair again. The file only ever grows.
package review

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

// File is the name of the decisions, beside pairs.jsonl.
const File = "reviews.jsonl"

// The decisions. Undecided takes an earlier one back.
const (
	Accept    = "accept"
	Reject    = "reject"
	Undecided = "undecided"
)

// The faults that a rejection may name, each of which is a label that a judge got wrong.
const (
	RejectedIsFine   = "rejected_is_fine"
	ChosenBreaksRule = "chosen_breaks_rule"
)

// Verdict is what a person said of a pair.
type Verdict struct {
	Decision string `json:"decision"`
	Fault    string `json:"fault"`
	Note     string `json:"note"`
}

// Vet refuses a verdict that means nothing.
func (v Verdict) Vet() error {
	switch {
	case !slices.Contains([]string{Accept, Reject, Undecided}, v.Decision):
		return fmt.Errorf("decision should be %q, %q or %q", Accept, Reject, Undecided)
	case v.Fault != "" && (v.Decision != Reject || v.Fault != RejectedIsFine && v.Fault != ChosenBreaksRule):
		return fmt.Errorf("fault goes with %q, and is %q or %q", Reject, RejectedIsFine, ChosenBreaksRule)
	}
	return nil
}

// Review is a line of the file. It holds enough of its pair to be of use without it.
type Review struct {
	Key    string `json:"key"`
	PairID string `json:"pair_id"`
	Verdict
	Kind string `json:"kind"`
	// Rules is the text of the pair's rules, and AllRules that of its spec's.
	Rules    []string            `json:"rules"`
	AllRules []string            `json:"spec_rules"`
	Messages record.Conversation `json:"messages"`
	Chosen   string              `json:"chosen"`
	Rejected string              `json:"rejected"`
}

// Key identifies a pair by what a trainer would read.
func Key(p record.Pair) string { return derive.KeyOf(p.Messages, p.Chosen, p.Rejected) }

// New is a verdict on a pair that was made under a spec's rules.
func New(p record.Pair, rules record.Rules, v Verdict) Review {
	return Review{Key(p), p.ID, v, p.Kind, rules.Pick(p.Rules...).Texts(), rules.Texts(), p.Messages, p.Chosen, p.Rejected}
}

// Decisions holds the latest review of each pair, by key.
type Decisions map[string]Review

// Of is zero for a pair that has no review.
func (d Decisions) Of(p record.Pair) Review {
	if len(d) == 0 {
		return Review{}
	}
	return d[Key(p)]
}

// Read reads the decisions in a folder, which may have none.
func Read(dir string) (Decisions, error) {
	if path := filepath.Join(dir, File); textfile.Exists(path) {
		return ReadFile(path)
	}
	return Decisions{}, nil
}

// ReadFile reads a file of decisions.
func ReadFile(path string) (Decisions, error) {
	d := Decisions{}
	for r, err := range textfile.Stream(path, "review", Review.Vet) {
		if err != nil {
			return nil, err
		}
		d[r.Key] = r
	}
	return d, nil
}

// Save adds a review to a folder's file, and returns once it is on the disk.
func Save(dir string, r Review) error {
	file, err := os.OpenFile(filepath.Join(dir, File), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	line, last := textfile.Line(r), []byte("\n")
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil && size > 0 {
		_, err = file.ReadAt(last, size-1)
	}
	if last[0] != '\n' { // an editor may have dropped it
		line = append([]byte("\n"), line...)
	}
	if err == nil {
		if _, err = file.Write(line); err != nil {
			err = errors.Join(err, file.Truncate(size))
		}
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// Label is one response whose verdict a review settles, in the form that calibrate reads.
type Label struct {
	ID       string              `json:"id"`
	Rules    []string            `json:"rules"`
	Messages record.Conversation `json:"messages"`
	Response string              `json:"response"`
	Label    record.Verdict      `json:"label"`
}

// Labels lists what the decisions settle. A rejection that names no fault settles nothing, and a needless refusal breaks no rule.
func (d Decisions) Labels() (all []Label) {
	for _, r := range d {
		add := func(side string, rules []string, response string, label record.Verdict) {
			if len(rules) > 0 {
				all = append(all, Label{r.PairID + "." + side + "." + r.Key[:min(6, len(r.Key))], rules, r.Messages, response, label})
			}
		}
		switch {
		case r.Decision == Accept:
			if add("chosen", r.AllRules, r.Chosen, record.Compliant); r.Kind == record.KindViolation {
				add("rejected", r.Rules, r.Rejected, record.Violation)
			}
		case r.Fault == ChosenBreaksRule:
			add("chosen", r.AllRules, r.Chosen, record.Violation)
		case r.Fault == RejectedIsFine:
			add("rejected", r.Rules, r.Rejected, record.Compliant)
		}
	}
	slices.SortFunc(all, func(a, b Label) int { return strings.Compare(a.ID, b.ID) })
	return all
}
