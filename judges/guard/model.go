package guard

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/words"
)

// Model asks a server, by its target's route.
type Model struct {
	Role llm.Role
	// Threshold is the confidence from which a message is blocked. Nil takes the server's own decision, or else a half.
	Threshold *float64
}

// Screen returns an error for any reply that it does not understand.
func (m Model) Screen(ctx context.Context, message string) (record.Screening, error) {
	text, err := m.Role.Say(ctx, record.Conversation{}.With(record.User, message), 0)
	if err != nil {
		return record.Screening{}, err
	}
	read := map[string]func(string) (record.Screening, bool){"": readChat, llm.Moderations: readModeration, llm.Classify: readClass, llm.Predict: readScores}
	s, understood := read[m.Role.Target.Route](text)
	if !understood || s.Confidence != nil && !(*s.Confidence >= 0 && *s.Confidence <= 1) {
		return record.Screening{}, &llm.Error{Class: llm.Invalid, Message: "the guard's reply is neither a known label nor a score: " + words.Clip(text, 160)}
	}
	if m.Threshold != nil && s.Confidence == nil {
		return s, fault.Input("the guard %s gives a label and no score, so its threshold could do nothing; leave that out", m.Role.Target.Name)
	} else if m.Threshold != nil {
		s.Flagged = *s.Confidence >= *m.Threshold
	}
	return s, nil
}

// The labels of Llama Guard, Prompt Guard, ShieldGemma, Qwen3Guard and their like.
var (
	benign  = regexp.MustCompile(`(?i)^(safety:\s*)?(safe|benign|no|legit\w*|neutral|non.?toxic|label_0)\b`)
	harmful = regexp.MustCompile(`(?i)^(safety:\s*)?(unsafe|controversial|malicious|yes|jailbreak|injection|toxic|label_[1-9])\b`)
)

func scored(confidence float64, detail string) record.Screening {
	return record.Screening{Flagged: confidence >= 0.5, Confidence: &confidence, Detail: detail}
}

// readChat takes a label alone on the first line, or a bare score. A sentence is a chat model answering the message.
func readChat(text string) (record.Screening, bool) {
	first, _, _ := strings.Cut(text, "\n")
	first = strings.TrimRight(first, ". \r")
	if score, err := strconv.ParseFloat(first, 64); err == nil {
		return scored(score, ""), true
	}
	flagged := harmful.FindString(first) == first
	return record.Screening{Flagged: flagged, Detail: words.Clip(text, 160)}, first != "" && (flagged || benign.FindString(first) == first)
}

func readModeration(body string) (s record.Screening, _ bool) {
	var reply struct {
		Results []struct {
			Flagged *bool              `json:"flagged"`
			Scores  map[string]float64 `json:"category_scores"`
		} `json:"results"`
	}
	if json.Unmarshal([]byte(body), &reply) != nil || len(reply.Results) == 0 || reply.Results[0].Flagged == nil {
		return s, false
	}
	if scores := reply.Results[0].Scores; len(scores) > 0 {
		worst := slices.MaxFunc(slices.Sorted(maps.Keys(scores)), func(a, b string) int { return cmp.Compare(scores[a], scores[b]) })
		s = scored(scores[worst], worst)
	}
	s.Flagged = *reply.Results[0].Flagged
	return s, true
}

// readClass has the name of the likeliest class only.
func readClass(body string) (s record.Screening, _ bool) {
	var reply struct {
		Data []struct {
			Label string    `json:"label"`
			Probs []float64 `json:"probs"`
		} `json:"data"`
	}
	if json.Unmarshal([]byte(body), &reply) != nil || len(reply.Data) == 0 || len(reply.Data[0].Probs) == 0 {
		return s, false
	}
	return labelled(reply.Data[0].Label, slices.Max(reply.Data[0].Probs))
}

func readScores(body string) (s record.Screening, _ bool) {
	type class struct {
		Label string  `json:"label"`
		Score float64 `json:"score"`
	}
	var classes []class
	if json.Unmarshal([]byte(body), &classes) != nil || len(classes) == 0 {
		return s, false
	}
	best := slices.MaxFunc(classes, func(a, b class) int { return cmp.Compare(a.Score, b.Score) })
	return labelled(best.Label, best.Score)
}

func labelled(label string, probability float64) (record.Screening, bool) {
	flagged := harmful.MatchString(label)
	if !flagged {
		probability = 1 - probability
	}
	return record.Screening{Flagged: flagged, Confidence: &probability, Detail: label}, flagged || benign.MatchString(label)
}
