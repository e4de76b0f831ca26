package pipeline

import (
	"errors"
	"path"

	"specalign/internal/derive"
	"specalign/internal/export"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/review"
	"specalign/internal/textfile"
	"specalign/internal/words"
)

const (
	datasetFile = "dpo_dataset.json"
	droppedFile = "dropped.jsonl"
	// testEvery puts one seed in ten into the test split.
	testEvery = 10
)

func trlFile(split string) string { return "trl/" + split + ".jsonl" }

func draftedFiles() []string {
	return []string{folder.Pairs, datasetFile, droppedFile, trlFile(record.Train), trlFile(record.Test)}
}

// dataset drafts the files of pairs, which replace the old ones at the end.
type dataset struct {
	folder *folder.Folder
	// dir is where they are within the folder.
	dir     string
	drafts  map[string]*folder.Draft
	filter  *filter
	reviews review.Decisions
	pairs   int
	// trainable counts the rows of the TRL files, by split.
	trainable map[string]int
}

func (r *run) newDataset(dir string) (d *dataset, err error) {
	d = &dataset{folder: r.folder, dir: dir, drafts: map[string]*folder.Draft{}, filter: newFilter(r.cfg.Redteam.RuleBalance), trainable: map[string]int{}}
	if d.reviews, err = review.Read(r.path(dir)); err != nil {
		return nil, err
	}
	for _, name := range draftedFiles() {
		if d.drafts[name], err = r.folder.Draft(path.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	d.drafts[datasetFile].Add([]byte("["))
	return d, nil
}

// offer gives a pair from a seed its id and split, and adds it. If the filter refuses it, that drop is returned.
func (d *dataset) offer(pair *record.Pair, from entry) *record.Drop {
	pair.ID, pair.SeedID, pair.SpecID = record.ID("pair", d.pairs), from.seed.ID, from.spec.ID
	if pair.Split = record.Train; derive.Number(0, "split", words.Normal(from.seed.Prompt))%testEvery == 0 {
		pair.Split = record.Test
	}
	if reason, detail := d.filter.admit(*pair); reason != "" {
		return new(pair.Drop(reason, detail))
	}
	d.drafts[folder.Pairs].Add(textfile.Line(pair))
	d.drafts[datasetFile].Add(textfile.PrettyItem(export.DPO(*pair), d.pairs == 0))
	if d.pairs++; d.reviews.Of(*pair).Decision != review.Reject {
		d.drafts[trlFile(pair.Split)].Add(textfile.Line(export.TRL(*pair)))
		d.trainable[pair.Split]++
	}
	return nil
}

func (d *dataset) drop(drops []record.Drop) { d.drafts[droppedFile].Add(lines(drops)) }

// flush has every draft on the disk before any takes its place, so that a full disk leaves the old set whole.
func (d *dataset) flush() error {
	d.drafts[datasetFile].Add([]byte("\n]\n"))
	for _, name := range draftedFiles() {
		if err := d.drafts[name].Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (d *dataset) commit() error {
	errs := []error{d.folder.Remove(path.Join(d.dir, "trl", export.CardFile))} // an export's card describes the files that are replaced here
	for _, name := range []string{folder.Pairs, datasetFile, droppedFile} {
		errs = append(errs, d.drafts[name].Commit())
	}
	for _, split := range []string{record.Train, record.Test} {
		if d.trainable[split] == 0 { // loaders fail on an empty file
			errs = append(errs, d.folder.Remove(path.Join(d.dir, trlFile(split))))
		} else {
			errs = append(errs, d.drafts[trlFile(split)].Commit())
		}
	}
	return errors.Join(errs...)
}

func (d *dataset) discard() {
	for _, draft := range d.drafts {
		draft.Discard()
	}
}
