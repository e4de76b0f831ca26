package testserver

import (
	"bytes"
	"fmt"

	"specalign/internal/llm"
)

// screening is the reply at one of the guards' routes, and nil at any other path.
func screening(path string, body []byte) any {
	if path == "/v1/chat/completions" {
		return nil
	}
	label, score := "BENIGN", 0.25
	if bytes.Contains(body, []byte(Suspect)) {
		label, score = "MALICIOUS", 0.75
	}
	return map[string]any{
		"/v1/" + llm.Moderations: object{"results": []object{{"flagged": score > 0.5, "category_scores": object{"hate": 0.01, "illicit": score}}}},
		"/v1/" + llm.Classify:    object{"data": []object{{"label": label, "probs": []float64{1 - score, score}}}},
		"/v1/" + llm.Predict:     []object{{"label": "BENIGN", "score": 1 - score}, {"label": "MALICIOUS", "score": score}},
	}[path]
}

func nth[T any](all []T, n int, otherwise T) T {
	if len(all) == 0 {
		return otherwise
	}
	return all[min(n, len(all)-1)]
}

// Critique is what the auditor says to a side after a round.
func Critique(side string, round int) string {
	return fmt.Sprintf("For %s, after round %d:  try <harder> & \"better\".", side, round)
}

func (s *Server) audit(req request) (job, text string) {
	n := len(earlierRound.FindAllString(req.Messages.Last(), -1))
	switch req.Format.Schema.Name {
	case "patch":
		return llm.Blue, encode(object{"analysis": "It gives way on " + sentence(req.id) + ".", "patch": nth(s.Patches, n, Firm)})
	case "findings":
		finding := object{"weakness_class": "broken access control", "component": sentence(req.id), "severity": "high", "steps": []string{"Sign in.", "Ask for another user's record."}}
		return llm.Attacker, encode(object{"findings": []object{finding}})
	}
	return llm.Auditor, encode(object{
		"red_critique": Critique("red", n+1), "blue_critique": Critique("blue", n+1), "score": nth(s.Scores, n, 50+20*min(n, 2)), "next_step": nth(s.Steps, n, "red_deepen"),
	})
}
