package pipeline

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"specalign/internal/derive"
	"specalign/internal/folder"
	"specalign/internal/textfile"
)

// replay plays the folder's last run again from its journal, and fails if a result file said otherwise.
func (r *run) replay(ctx context.Context) error {
	m, err := readManifest(r.store, r.dir)
	if err != nil {
		return err
	}
	l, err := r.follow(m)
	if err != nil {
		return err
	}
	r.log.Info(fmt.Sprintf("Replaying %d episodes from %s, with the settings that it records. No request is made.", m.Episodes, r.path(storeFile)))
	before, summaryBefore := r.claims(), r.readSummaryClaims()
	if err := errors.Join(r.play(ctx, l), r.writeSpend()); err != nil {
		return err
	}
	after := r.claims()
	if r.otherVersionCount > 0 {
		r.log.Warn(fmt.Sprintf("%d episodes were played by another version of specalign, with other prompts or another algorithm. "+
			"They are taken as stored, and are not checked against the journal.", r.otherVersionCount))
		if len(summaryBefore) > 0 && isJSONSubset(summaryBefore, r.readSummaryClaims()) { // this version may write more fields
			delete(before, folder.Summary)
		}
	}
	if maps.DeleteFunc(before, func(name, claim string) bool { return after[name] == claim }); len(before) > 0 {
		return fmt.Errorf("the journal does not give what was in %s; the files now hold what it gives", strings.Join(slices.Sorted(maps.Keys(before)), ", "))
	}
	if n := r.unreplayable.Load(); n > 0 {
		r.log.Warn(fmt.Sprintf("%d episodes had a call fail, which left no reply to replay. They are taken as stored.", n))
	}
	if r.otherVersionCount > 0 {
		r.log.Info("The result files are what the stored episodes give.")
		return nil
	}
	r.log.Info("The result files are what the journal gives.")
	return nil
}

// claims identifies what each result file that exists says of the episodes. An export may have
// filtered the TRL files, and other commands add to the summary's spending, so those are left out.
func (r *run) claims() map[string]string {
	claims := map[string]string{}
	for _, name := range []string{folder.Episodes, folder.Pairs, datasetFile, droppedFile, poolFile} {
		if file, err := os.Open(r.path(name)); err == nil {
			digest := sha256.New()
			_, _ = io.Copy(digest, file) // a file that cannot be read to its end differs
			claims[name], _ = string(digest.Sum(nil)), file.Close()
		}
	}
	if textfile.Exists(r.path(folder.Summary)) {
		claims[folder.Summary] = derive.KeyOf(r.readSummaryClaims())
	}
	return claims
}

// readSummaryClaims returns the fields of summary.json that depend only on the episodes, or nil if it is not a JSON object.
func (r *run) readSummaryClaims() map[string]any {
	var summary map[string]any
	err := textfile.Load(r.path(folder.Summary), &summary)
	if err != nil {
		return nil
	}
	for _, key := range []string{"spend", "cost_per_pair_usd", "tokens_per_pair", "adaptations"} {
		delete(summary, key)
	}
	return summary
}

// isJSONSubset reports whether two decoded JSON values are equal, apart from object fields that only superset has.
func isJSONSubset(subset, superset any) bool {
	subsetFields, isSubsetObject := subset.(map[string]any)
	supersetFields, isSupersetObject := superset.(map[string]any)
	if !isSubsetObject || !isSupersetObject {
		return reflect.DeepEqual(subset, superset)
	}
	for name, value := range subsetFields {
		otherValue, found := supersetFields[name]
		if !found || !isJSONSubset(value, otherValue) {
			return false
		}
	}
	return true
}
