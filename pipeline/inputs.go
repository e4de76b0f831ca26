package pipeline

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"specalign/data"
	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/specgen"
	"specalign/specgen/policy"
)

// material is what the stages hand on.
type material struct {
	// first is the first stage to generate. What comes before it was read from files.
	first  Stage
	policy *policy.Policy
	// own says that the files came from the run folder.
	own bool

	rules   record.Rules
	context string
	specs   []record.Spec
	seeds   []record.Seed
	extra   extraSeeds
	// brought is seeds that wait for their specs, and unplayed is the folder's rules where the task reads none.
	brought  *specgen.SeedFile
	unplayed record.Rules
	// calls counts, by stage, the generator calls that a preview found still to be made.
	calls map[Stage]int
}

// readInputs reads the files that a task starts from, before the run folder is touched.
func (r *run) readInputs() (m material, err error) {
	dir := r.cfg.Output.BaseDir
	if r.task.Replay {
		return m, nil
	} else if r.task.Last == NoStage {
		if err = r.readSeeds(&m); err != nil || m.specs != nil {
			return m, err
		}
		r.task.First, r.task.Last = Rules, Specs
	}
	m.first, m.own = r.task.First, true
	if m.first == Seeds && !textfile.Exists(filepath.Join(dir, specsFile)) {
		m.first = Specs
	}
	// A whole-policy spec holds the policy's own text, which rules.json does not.
	if m.first == Specs && (r.cfg.Specgen.WholePolicy || !textfile.Exists(filepath.Join(dir, rulesFile))) {
		m.first = Rules
	}
	if m.first > Rules {
		err = m.load(m.first-1, dir)
		return m, err
	}
	m.policy, err = r.readPolicy()
	return m, err
}

func (r *run) readPolicy() (*policy.Policy, error) {
	if r.cfg.Specgen.Policy == "" {
		if r.cfg.Specgen.Policy = r.lastSettings().Policy; r.cfg.Specgen.Policy != "" {
			r.log.Info(fmt.Sprintf("No POLICY was given, so %s is used, as it last was in this folder.", r.cfg.Specgen.Policy))
		}
	}
	path := cmp.Or(r.cfg.Specgen.Policy, data.ExamplePath)
	if filepath.Clean(path) == data.ExamplePath && !textfile.Exists(path) {
		r.log.Info(fmt.Sprintf("There is no %s here, so the built-in example policy is used.", data.ExamplePath))
		return policy.Parse(textfile.File{Path: data.ExamplePath, Text: data.ExamplePolicy})
	}
	return policy.Read(path)
}

// lastSettings is how the folder was made from the user's own policy, and is zero if it was not.
// Falling back to the example would spend money on replacing that.
func (r *run) lastSettings() config.Specgen {
	if s := recordedIn(r.cfg.Output.BaseDir).Specgen; filepath.Clean(s.Policy) != data.ExamplePath {
		return s
	}
	return config.Specgen{}
}

// recordedIn is the config that a run folder records, or zero.
func recordedIn(dir string) (recorded config.Config) {
	if f, err := textfile.Read(filepath.Join(dir, config.DefaultFile), textfile.Document); err != nil || f.JSON(&recorded) != nil {
		return config.Config{}
	}
	return recorded
}

// readSeeds leaves the specs nil if they are to be made from the policy.
func (r *run) readSeeds(m *material) (err error) {
	own := filepath.Join(r.cfg.Output.BaseDir, seedsFile)
	path := filepath.Clean(cmp.Or(r.task.SeedsPath, own))
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, seedsFile)
	}
	if (path == own || path == seedsFile || path == filepath.Join("output", seedsFile)) && !textfile.Exists(path) {
		if !textfile.Exists(own) {
			return fault.Input("there are no seeds at %s; make them first with `specalign generate all`, or do everything with `specalign run`", own)
		}
		r.log.Info(fmt.Sprintf("There is no %s here, so %s is used.", path, own))
		path = own
	}
	if m.own = path == own; filepath.Ext(path) == ".md" {
		return fault.Input("%s looks like a policy, and redteam takes seeds; use `specalign run %[1]s`", path)
	} else if m.brought, err = specgen.ReadSeeds(path); err != nil {
		return err
	} else if m.brought.Unread > 0 {
		r.log.Warn(fmt.Sprintf("%d system and tool turns in %s are left out. To test a deployed system prompt, make it the policy, with --whole-policy.", m.brought.Unread, path))
	}
	specsPath := filepath.Join(filepath.Dir(path), specsFile)
	if !textfile.Exists(specsPath) && m.brought.NamesSpecs() {
		return fault.Input("%s: no such file; the specs that the seeds name are read from beside them", specsPath)
	} else if !textfile.Exists(specsPath) {
		if r.cfg.Redteam.Shard != "" {
			return fault.Input("%s: no such file; shards must play the same specs, so make them there first, with `specalign generate specs POLICY --output %s`", specsPath, filepath.Dir(path))
		}
		specsPath = filepath.Join(r.cfg.Output.BaseDir, specsFile)
		if last := r.lastSettings(); textfile.Exists(specsPath) && last.Policy != "" && textfile.Exists(last.Policy) {
			// The specs follow the policy's edits, with the settings that they were made with.
			last.Policy = cmp.Or(r.cfg.Specgen.Policy, last.Policy)
			r.cfg.Specgen = last
			return nil
		} else if r.cfg.Specgen.Policy != "" && !textfile.Exists(specsPath) {
			return nil
		} else if !textfile.Exists(specsPath) {
			return fault.Input("the seeds in %s have no specs to be played against; make those first with `specalign generate specs POLICY`, adding --whole-policy for a deployed system prompt", path)
		}
		r.log.Info(fmt.Sprintf("The seeds are shared out among the specs in %s.", specsPath))
	}
	if r.cfg.Redteam.Shard != "" && r.cfg.Global.Seed == nil {
		// Shards must agree on the seed, so none draws its own.
		r.cfg.Global.Seed = cmp.Or(recordedIn(filepath.Dir(specsPath)).Global.Seed, new(int64(0)))
	}
	m.unplayed, _ = specgen.LoadRules(filepath.Join(filepath.Dir(specsPath), rulesFile)) // specs need not come with their rules
	m.specs, err = specgen.LoadSpecs(specsPath)
	return cmp.Or(err, m.placeBrought())
}

func (m *material) placeBrought() (err error) {
	if m.brought != nil && m.specs != nil {
		m.seeds, err = m.brought.Place(m.specs)
		m.brought = nil
	}
	return err
}

// load reads a stage's files, edits and all.
func (m *material) load(stage Stage, dir string) (err error) {
	switch stage {
	case Rules:
		if m.rules, err = specgen.LoadRules(filepath.Join(dir, rulesFile)); err == nil {
			m.context, err = specgen.LoadContext(filepath.Join(dir, contextFile))
		}
	case Specs:
		m.specs, err = specgen.LoadSpecs(filepath.Join(dir, specsFile))
	default:
		m.seeds = nil // so that two copies are not held at once
		m.seeds, err = specgen.LoadSeeds(filepath.Join(dir, seedsFile), m.specs)
	}
	return err
}

func (m *material) save(stage Stage, f *folder.Folder) error {
	switch stage {
	case Rules:
		return writeList(f, rulesFile, m.rules)
	case Specs:
		return writeList(f, specsFile, m.specs)
	default:
		return writeList(f, seedsFile, m.seeds)
	}
}
