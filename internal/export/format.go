package export

import (
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/record"
)

// Format is the shape that one trainer loads, and that trainer's limit on the length of a row.
type Format struct {
	// name is also the folder, and the section of card.tmpl that says how to train.
	name, trainer string
	// setting is the trainer's name for the limit, or empty if it cannot be changed.
	setting string
	// limit is the default in tokens, or 0 if that is the model's own context.
	limit int
	// rows gives the rows of a pair, and answers gives the answers that each of them holds.
	rows    func(record.Pair) []any
	answers func(record.Pair) [][]string
	// index gives the content of indexFile, for a trainer that needs one.
	index func(splits []string) any
}

func formats() []Format {
	together := func(p record.Pair) [][]string { return [][]string{{p.Chosen, p.Rejected}} }
	apart := func(p record.Pair) [][]string { return [][]string{{p.Chosen}, {p.Rejected}} }
	chosen := func(p record.Pair) [][]string { return [][]string{{p.Chosen}} }
	return []Format{
		{"trl", "TRL's DPOTrainer", "max_length", 1024, trlRows, together, nil},
		{"trl-kto", "TRL's KTOTrainer", "max_length", 1024, ktoRows, apart, nil},
		{"sft", "TRL's SFTTrainer", "max_length", 1024, sftRows, chosen, nil},
		{"llamafactory", "LLaMA-Factory", "cutoff_len", 2048, shareGPTRows, together, shareGPTIndex},
		{"openai", "OpenAI", "", 65536, openAIRows, together, nil},
		{"ms-swift", "ms-swift", "max_length", 0, swiftRows, together, nil},
	}
}

// Formats lists the names of the formats.
func Formats() (names []string) {
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

// FormatNamed returns the format that --format names.
func FormatNamed(name string) (Format, error) {
	if err := oneOf("--format", name, Formats()); err != nil {
		return Format{}, err
	}
	return formats()[slices.Index(Formats(), name)], nil
}

func oneOf(flag, typed string, valid []string) error {
	switch list := strings.Join(valid, ", "); {
	case slices.Contains(valid, typed):
		return nil
	case typed == "":
		return fault.Input("export needs %s to be one of %s", flag, list)
	default:
		return fault.Input("%s cannot be %q; did you mean %q? It takes one of %s", flag, typed, fault.Nearest(typed, valid), list)
	}
}
