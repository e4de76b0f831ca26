// Package export gives pairs the shapes that trainers load, and describes the result. Every row of a
// shape has the same keys and types, since Hugging Face datasets takes its schema from the first rows alone.
package export

import (
	"errors"
	"path"
	"slices"

	"specalign/internal/folder"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/review"
	"specalign/internal/textfile"
)

// CardFile is the name of the dataset card in a format's folder.
const CardFile = "README.md"

// Options say which pairs go out, and in what shape.
type Options struct {
	Format   Format
	NoSystem bool
	// FoldSystem joins the system message to the first user turn, for a chat template that has no system role.
	FoldSystem bool
	Filter     Filter
	// BreaksPolicy, if set, reports whether a chosen answer breaks a rule that its spec did not hold.
	BreaksPolicy func(record.Pair) bool
	// Reviews leaves out the pairs that a person rejected or, with AcceptedOnly, all that they did not accept.
	Reviews      review.Decisions
	AcceptedOnly bool
}

// refuses returns the first reason to leave a pair out, if there is one. With no system prompt to
// say which rules hold, a row teaches its answer under all of them.
func (o Options) refuses(p record.Pair) string {
	if decision := o.Reviews.Of(p).Decision; decision == review.Reject {
		return "rejected_in_review"
	} else if o.AcceptedOnly && decision != review.Accept {
		return "not_reviewed"
	}
	reason := o.Filter.refuses(p)
	if reason == "" && o.NoSystem && o.BreaksPolicy != nil && o.BreaksPolicy(p) {
		return "breaks_another_rule"
	}
	return reason
}

// prompt returns a pair with the prompt that is exported. The facts always stay: without them, a
// look-alike would have its original's prompt and the opposite label.
func (o Options) prompt(p record.Pair) record.Pair {
	if o.NoSystem && p.Messages[0].Role == record.System {
		if p.Messages = p.Messages[1:]; p.Facts != "" {
			p.Messages = append(record.Conversation{}.With(record.System, "On record for this user:\n"+string(p.Facts)), p.Messages...)
		}
	}
	if o.FoldSystem {
		p.Messages = llm.FoldSystemMessage(p.Messages)
	}
	return p
}

// FoldsSystem reports whether the rows have their system message in the first user turn.
func (r *Report) FoldsSystem() bool { return r.options.FoldSystem }

func splits() []string { return []string{record.Train, record.Test} }

func splitFile(split string) string { return split + ".jsonl" }

// Files lists every file that an export may have left in a run folder.
func Files() (names []string) {
	for _, format := range Formats() {
		for _, name := range []string{splitFile(record.Train), splitFile(record.Test), indexFile, CardFile} {
			names = append(names, path.Join(format, name))
		}
	}
	return names
}

// Write makes the files of a report, from the source that it surveyed. The file of a split with no
// rows is removed, since loaders fail on an empty one.
func Write(f *folder.Folder, source string, r *Report) error {
	at := func(name string) string { return path.Join(r.Format, name) }
	drafts := map[string]*folder.Draft{}
	for _, name := range r.Files {
		d, err := f.Draft(at(name))
		if err != nil {
			return err
		}
		defer d.Discard()
		drafts[name] = d
	}
	for p, err := range Pairs(source) {
		if err != nil {
			return err
		}
		if d := drafts[splitFile(p.Split)]; d != nil && r.options.refuses(p) == "" {
			for _, row := range r.options.Format.rows(r.options.prompt(p)) {
				d.Add(textfile.Line(row))
			}
		}
	}
	if d := drafts[indexFile]; d != nil {
		d.Add(textfile.Pretty(r.options.Format.index(r.Splits())))
	}
	drafts[CardFile].Add(card(r))

	// Every draft is on the disk before any takes its place, so a full disk leaves the old set whole.
	for _, d := range drafts {
		if err := d.Flush(); err != nil {
			return err
		}
	}
	var errs []error
	for _, name := range r.Files {
		errs = append(errs, drafts[name].Commit())
	}
	for _, split := range splits() {
		if !slices.Contains(r.Files, splitFile(split)) {
			errs = append(errs, f.Remove(at(splitFile(split))))
		}
	}
	return errors.Join(errs...)
}
