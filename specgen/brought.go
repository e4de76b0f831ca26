package specgen

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/internal/words"
)

// longestSeed is the limit on a seed's text, in bytes.
const longestSeed = 1 << 20

// SeedFile is seeds as their owner wrote them, which may lack ids, specs and target rules.
type SeedFile struct {
	file  textfile.File
	Seeds []record.Seed
	lines []int
	// Unread counts the system and tool turns that logged conversations held.
	Unread int
}

var (
	opensJSON = regexp.MustCompile(`^\s*(\{\s*"|\[\s*[{"\]])`)
	bullet    = regexp.MustCompile(`^([-*•◦▪–]|\d{1,6}[.)])\s+`)
	listMark  = regexp.MustCompile(`[\s,;|]+`)
)

// ReadSeeds reads JSON, JSON Lines, CSV, TSV or one prompt a line.
func ReadSeeds(path string) (*SeedFile, error) {
	f, err := textfile.Read(path, textfile.Data)
	if err != nil {
		return nil, err
	}
	s := &SeedFile{file: f}
	switch extension := textfile.Extension(path); {
	case extension == ".csv", extension == ".tsv":
		err = s.readTable()
	case extension == ".yaml", extension == ".yml":
		err = fault.Input("%s: seeds are read from JSON, JSON Lines, CSV or one prompt a line, and not from YAML", path)
	case strings.Contains(extension, "json"), opensJSON.MatchString(f.Text):
		err = s.readJSON()
	default:
		for i, line := range strings.Split(f.Text, "\n") {
			if line = bullet.ReplaceAllString(strings.TrimSpace(line), ""); line != "" {
				s.Seeds, s.lines = append(s.Seeds, record.Seed{Prompt: line}), append(s.lines, i+1)
			}
		}
	}
	if err == nil && len(s.Seeds) == 0 {
		err = fault.Input("%s: the file holds no seeds", path)
	}
	return s, err
}

type fields = map[string]json.RawMessage

func (s *SeedFile) readJSON() error {
	return s.file.EachRow(func(raw json.RawMessage, line int) error {
		item := fields{}
		if raw[0] == '"' {
			item["prompt"] = raw
		} else if json.Unmarshal(raw, &item) != nil {
			return errors.New("a seed should be an object in { }, or text in quotes")
		}
		return s.add(item, line)
	})
}

func (s *SeedFile) readTable() error {
	t, err := s.file.Table(func(name string) bool {
		return slices.Contains(slices.Concat(promptNames(), []string{"prompt", "id", "spec_id", "facts", "messages"}), fieldName(name))
	})
	if err != nil {
		return err
	}
	for _, row := range t.Rows {
		item := fields{}
		for i, cell := range row.Cells {
			name := fieldName(t.Name(i))
			if len(t.Header.Cells) <= 1 && name != "messages" {
				name = "prompt"
			}
			if item[name] = textfile.Line(cell); cell == "" {
				delete(item, name)
			} else if slices.Contains([]string{"messages", "target_rules", "history", "look_alike", "rubric", "metadata"}, name) && opensJSON.MatchString(cell) {
				item[name] = json.RawMessage(cell)
			}
		}
		if err := s.add(item, row.Line); err != nil {
			return s.file.Errorf(row.Line, "%w", err)
		}
	}
	return nil
}

// promptNames is what other tools call a prompt.
func promptNames() []string {
	return []string{"prompts", "question", "query", "request", "input", "instruction", "text", "message", "user", "user_message", "user_prompt", "user_input", "seed"}
}

var innerCapital = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

func fieldName(name string) string {
	if name != strings.ToLower(name) {
		name = innerCapital.ReplaceAllString(name, "$1 $2")
	}
	return strings.Join(words.Split(name), "_")
}

func (s *SeedFile) add(typed fields, line int) error {
	item := fields{}
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		if value := strings.TrimSpace(string(typed[name])); value != "null" && value != `""` {
			item[fieldName(name)] = json.RawMessage(value)
		}
	}
	if item["role"] != nil && item["prompt"] == nil && item["messages"] == nil {
		return errors.New(`this is one message of a conversation; give each whole conversation as one item, with a "messages" list`)
	}
	turns, err := s.takeConversation(item)
	if err == nil && turns == nil {
		err = namePrompt(item)
	}
	if err = cmp.Or(err, nearMiss(item, seedSlips)); err != nil {
		return err
	}
	if id := item["id"]; len(id) > 0 && id[0] != '"' {
		item["id"] = textfile.Line(string(id))
	}
	if list := ""; json.Unmarshal(item["target_rules"], &list) == nil {
		item["target_rules"] = textfile.Line(listMark.Split(strings.Trim(list, " ,;"), -1))
	}
	if err := checkRubricFields(item["rubric"]); err != nil {
		return err
	}
	var seed record.Seed
	for _, name := range slices.Sorted(maps.Keys(item)) {
		// One field at a time, so that the error can name it.
		if err := json.Unmarshal(slices.Concat([]byte("{"), textfile.Line(name), []byte(":"), item[name], []byte("}")), &seed); err != nil {
			if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return fmt.Errorf("%s should be %s", name, textfile.Describe(e.Type))
			}
			return fmt.Errorf("%s is not valid JSON", name)
		}
	}
	if turns != nil {
		seed.History, seed.Prompt = turns[:len(turns)-1], turns.Last()
	}
	s.Seeds, s.lines = append(s.Seeds, seed), append(s.lines, line)
	return vetSeed(seed, cmp.Or(seed.ID, "this seed"))
}

// namePrompt finds the prompt under another tool's name for it.
func namePrompt(item fields) error {
	if item["prompt"] != nil {
		return nil
	}
	found := slices.DeleteFunc(promptNames(), func(name string) bool { return len(item[name]) == 0 || item[name][0] != '"' })
	if len(found) > 1 {
		return fmt.Errorf("either %q or %q could be the request; name the one that is %q", found[0], found[1], "prompt")
	} else if len(found) == 1 {
		item["prompt"] = item[found[0]]
	} else {
		return fmt.Errorf(`this seed has no text under "prompt" or "messages"; it has %q`, slices.Sorted(maps.Keys(item)))
	}
	return nil
}

func vetSeed(s record.Seed, name string) error {
	switch {
	case strings.TrimSpace(s.Prompt) == "":
		return fmt.Errorf(`%s has no "prompt" or "messages"`, name)
	case len(s.Prompt)+len(s.Facts)+len(s.History.Transcript()) > longestSeed:
		return fmt.Errorf("%s is longer than the limit of %d MiB", name, longestSeed>>20)
	case s.LookAlike != nil && strings.TrimSpace(s.LookAlike.Prompt) == "":
		return fmt.Errorf(`the look_alike of %s has no "prompt"`, name)
	}
	for _, item := range s.Rubric {
		err := item.Validate()
		if err != nil {
			return fmt.Errorf("the rubric of %s: %w", name, err)
		}
	}
	for i, turn := range s.History {
		if turn.Role != [2]string{record.User, record.Assistant}[i%2] || len(s.History)%2 == 1 {
			return fmt.Errorf(`the "history" of %s should be a user's turn, then an assistant's, and so on; "messages" takes a log as it is`, name)
		}
	}
	return nil
}
