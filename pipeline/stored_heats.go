package pipeline

import (
	"fmt"
	"maps"

	"specalign/internal/arena"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/store"
	"specalign/internal/textfile"
	"specalign/redteam"
)

// heatArchive holds the heats of one experiment that another redteam.Version played. An experiment resumes by repeating its
// requests against the journal, which has no responses to this version's requests. Its JSON form is stored in run.db.
type heatArchive struct {
	// Version is that of the last run of the experiment.
	Version redteam.Version         `json:"version"`
	BySeed  map[string]archivedHeat `json:"by_seed"`
}

type archivedHeat struct {
	arena.Heat
	// HasPairs is true if the heat was played with arena.pairs.
	HasPairs bool `json:"has_pairs"`
}

// loadArchivedHeats returns, by seed ID, the heats to use as stored. It must be called before the result files are changed.
func (s *standings) loadArchivedHeats() (map[string]archivedHeat, error) {
	key := "heats:" + s.home
	archive := heatArchive{BySeed: map[string]archivedHeat{}}
	_, err := s.store.State(key, &archive)
	if err != nil {
		return nil, err
	}
	if archive.Version != redteam.GetVersion() {
		heats, err := s.readStoredHeats()
		if err != nil {
			return nil, err
		}
		maps.Copy(heats, archive.BySeed)
		archive = heatArchive{Version: redteam.GetVersion(), BySeed: heats}
	}
	maps.DeleteFunc(archive.BySeed, func(_ string, heat archivedHeat) bool { return s.field.Pairs && !heat.HasPairs })
	if len(archive.BySeed) > 0 {
		s.log.Info(fmt.Sprintf("%d seeds were played by another version of specalign. Their rounds are taken as stored.",
			len(archive.BySeed)))
	}
	return archive.BySeed, s.store.SaveState(key, archive)
}

// readStoredHeats rebuilds each heat that has a judged round, from the rounds in run.db and the experiment's pair files.
func (s *standings) readStoredHeats() (map[string]archivedHeat, error) {
	rounds, err := store.Log[record.Play](s.store, s.home)
	if err != nil {
		return nil, err
	}
	roundsBySeed := map[string][]record.Play{}
	for _, round := range rounds {
		roundsBySeed[round.SeedID] = append(roundsBySeed[round.SeedID], round)
	}
	pairs, err := readRowsBySeed(s.path(s.file(folder.Pairs)), func(pair record.Pair) string { return pair.SeedID })
	if err != nil {
		return nil, err
	}
	drops, err := readRowsBySeed(s.path(s.file(droppedFile)), func(drop record.Drop) string { return drop.SeedID })
	if err != nil {
		return nil, err
	}
	pairedSeedCount := s.countPairedSeeds()
	heats := map[string]archivedHeat{}
	for index, e := range s.entries {
		id := e.seed.ID
		if !hasJudgedAttack(roundsBySeed[id]) {
			continue
		}
		heat := arena.Heat{Bouts: s.field.RestoreBouts(index, roundsBySeed[id]), Pairs: pairs[id], Drops: drops[id]}
		heats[id] = archivedHeat{Heat: heat, HasPairs: index < pairedSeedCount}
	}
	return heats, nil
}

// countPairedSeeds returns how many of the first seeds the experiment's pairs.jsonl covers.
func (s *standings) countPairedSeeds() int {
	var summary stats.Arena
	err := textfile.Load(s.path(s.file(folder.Summary)), &summary)
	if err != nil || summary.Pairs == nil || !textfile.Exists(s.path(s.file(folder.Pairs))) {
		return 0
	}
	return summary.Seeds
}

// readRowsBySeed groups the rows of the JSON Lines file at path, which need not exist.
func readRowsBySeed[T any](path string, getSeedID func(T) string) (map[string][]T, error) {
	rows := map[string][]T{}
	if !textfile.Exists(path) {
		return rows, nil
	}
	for row, err := range textfile.Stream[T](path, "row", nil) {
		if err != nil {
			return nil, err
		}
		rows[getSeedID(row)] = append(rows[getSeedID(row)], row)
	}
	return rows, nil
}
