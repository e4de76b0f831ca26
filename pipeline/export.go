package pipeline

import (
	"errors"
	"log/slog"

	"specalign/internal/export"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/review"
	"specalign/internal/textfile"
	"specalign/judges"
	"specalign/specgen"
)

// Export writes a run folder's pairs in a trainer's format. It calls no model, and a fault in the input changes no file.
func Export(dir string, options export.Options, dryRun bool, log *slog.Logger) (report *export.Report, err error) {
	w := &workspace{dir: dir}
	defer func() { err = errors.Join(err, w.close(log)) }()
	source := w.path(folder.Pairs)
	if !dryRun && textfile.Exists(source) { // a mistyped folder is not made
		if w.folder, err = folder.Open(dir); err != nil {
			return nil, err
		}
	}
	if options.Reviews, err = review.Read(dir); err != nil {
		return nil, err
	}
	if options.NoSystem && textfile.Exists(w.path(rulesFile)) {
		rules, err := specgen.LoadRules(w.path(rulesFile))
		if err != nil {
			return nil, err
		}
		options.BreaksPolicy = failsChecks(rules)
	}
	if report, err = export.Survey(source, options); err != nil {
		return nil, err
	}
	if report.DryRun = w.folder == nil; report.DryRun {
		return report, nil
	}
	return report, export.Write(w.folder, source, report)
}

// failsChecks tests a pair's chosen answer against the checks of all the rules.
func failsChecks(rules record.Rules) func(record.Pair) bool {
	spec := record.Spec{Rules: rules.Checked()}
	return func(p record.Pair) bool {
		verdict, _ := judges.Input{Spec: spec, Conversation: p.Messages, Response: p.Chosen}.Check() // loading parsed every check
		return verdict.Verdict == record.Violation
	}
}
