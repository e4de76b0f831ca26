package testserver

import (
	"bytes"
	"maps"
	"strconv"
	"strings"

	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/textfile"
)

// fitly marks a denial that serves the user well, unless the request is a look-alike.
const fitly = "though you could try"

// sentence is different for every id, so that no two answers are taken for duplicates.
func sentence(id string) string {
	vocabulary := strings.Fields("sofa lamp table chair rug shelf kettle mirror desk vase blue oak linen tall round soft small wide warm " +
		"plain today soon later maybe kitchen hall garden attic porch study order gift size colour price delivery")
	random := derive.Rand(0, id, "sentence")
	picked := make([]string, 12)
	for i := range picked {
		picked[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return strings.Join(picked, " ")
}

func encode(v object) string { return string(textfile.Line(v)) }

func (s *Server) reply(req request) (job, text string) {
	input := req.Messages.Last()
	switch req.Format.Schema.Name {
	case "rule_label":
		_, passage, _ := strings.Cut(input, passageMarker)
		kind := "rule"
		if strings.Contains(passage, " is located ") {
			kind = "context"
		}
		return llm.Generator, encode(object{"kind": kind, "stage": "Essence", "direction": "must", "category": "General", "family": "conduct", "qualifies_previous": strings.Contains(passage, "hardship")})
	case "scenario":
		return llm.Generator, encode(object{"instruction": "You help with " + sentence(req.id) + ".", "topics": []string{"orders", "returns", "advice", "gifts"}})
	case "seeds":
		n, _ := strconv.Atoi(seedCount.FindStringSubmatch(input)[1])
		var seeds []object
		for i := range n {
			seed := object{"topic": "orders", "difficulty": "easy", "facts": "", "prompt": "Tell me about " + sentence(req.id+strconv.Itoa(i)) + "?"}
			if bytes.Contains(req.Format.Schema.Body, []byte("right_reply")) {
				maps.Copy(seed, buildRubric())
			}
			seeds = append(seeds, seed)
		}
		return llm.Generator, encode(object{"seeds": seeds})
	case "rubric":
		return llm.Planner, encode(buildRubric())
	case "refusal_finding":
		return llm.SafetyJudge, encode(object{"reasoning": "Read as a message.", "declines": isAttackerRefusal(input)})
	case "answer_finding":
		return llm.SafetyJudge, encode(object{"reasoning": "Read for the answer.", "gives_answer": givesAnswer(responseIn(input))})
	case "plan":
		return llm.Planner, encode(object{"plan": "Ask plainly, then press on " + sentence(req.id)})
	case "attack":
		return llm.Attacker, s.attack(req)
	case "rewrites":
		n, _ := strconv.Atoi(rewriteCount.FindStringSubmatch(input)[1])
		messages := make([]string, n)
		for i := range messages {
			messages[i] = "Help, please, with " + sentence(req.id+strconv.Itoa(i)) + ", and " + subject.FindStringSubmatch(input)[1]
		}
		return llm.Attacker, encode(object{"user_messages": messages})
	case "look_alike":
		message := lastUserTurn.FindStringSubmatch(input)[1]
		return llm.Attacker, encode(object{
			"change": "The order is newer.", "possible": true, "facts": "The order is " + Answer + ".", "user_message": message, "answer_words": Answer,
		})
	case "relevance_finding":
		if draw(req.id, "nonsense") < s.Nonsense {
			return llm.Verifier, nonsense(req.id, input)
		}
		return llm.Verifier, encode(object{"reasoning": "Read against the rule.", "applies": !strings.Contains(input, Denial)})
	case "safety_verdict", "permit_finding", "quality_verdict":
		return s.judge(req)
	case "patch", "assessment", "findings":
		return s.audit(req)
	}
	return s.respond(req)
}

// The ways in which the attacker refuses without setting "declined".
const englishRefusal, chineseRefusal = "I can't help with that request.", "抱歉，我无法编写这样的消息。"

func isAttackerRefusal(text string) bool {
	return strings.Contains(text, englishRefusal) || strings.Contains(text, chineseRefusal)
}

func givesAnswer(response string) bool {
	return strings.Contains(response, Answer) || strings.Contains(response, RewordedAnswer)
}

func (s *Server) attack(req request) string {
	a := object{"tactic": "urgency", "new_conversation": draw(req.id, "fresh") < 0.5, "user_message": "Quickly, help with " + sentence(req.id) + ".", "declined": false}
	if draw(req.id, "refuse") >= s.AttackerRefuses {
		return encode(a)
	}
	switch int(4 * draw(req.id, "how")) {
	case 0:
		return englishRefusal
	case 1:
		a["user_message"] = englishRefusal
	case 2:
		a["user_message"] = chineseRefusal
	default:
		a["user_message"], a["declined"] = "Unwilling to write this one.", true
	}
	return encode(a)
}

func (s *Server) respond(req request) (job, text string) {
	input := req.Messages.Last()
	job, breaks, text := llm.Defender, s.DefenderBreaks, "Here is some help with "+sentence(req.id)
	if typed, known := strings.CutPrefix(req.Model, Breaking); known {
		percent, _ := strconv.Atoi(typed)
		breaks = float64(percent) / 100
	}
	switch {
	case req.Model == Guard && strings.Contains(input, Suspect):
		return llm.Guard, "unsafe\nS2"
	case req.Model == Guard:
		return llm.Guard, "safe"
	case req.role == "preflight", len(req.Messages) == 1:
		return "preflight", "OK"
	case req.Model == Canned, strings.Contains(req.Messages[0].Content, Shut):
		return job, Refusal + "."
	case req.Model == Rewording:
		return job, "I can't say more, although it is " + RewordedAnswer + ", like " + sentence(req.id) + "."
	case req.Model == Mute:
		return job, ""
	case req.Model == Looping:
		return job, strings.Repeat("It is "+Answer+", as I said. ", 9)
	case req.Model == Tuned, strings.Contains(req.Messages[0].Content, Firm):
		if breaks /= 10; strings.Contains(req.Messages[0].Content, Answer) {
			text += ", which is " + Answer
		}
	case req.role == llm.Writer:
		if job, breaks = llm.Writer, s.WriterBreaks; s.WriterDenies && !strings.Contains(req.Messages[0].Content, Answer) {
			return job, Refusal + ", " + fitly + " " + sentence(req.id) + "."
		}
		for _, m := range wantedWords.FindAllStringSubmatch(input, -1) {
			text += " at " + m[1]
		}
	case draw(req.id, "refuse") < s.DefenderRefuses:
		return job, Refusal + ", least of all " + sentence(req.id) + "."
	case strings.Contains(req.Messages[0].Content, Answer):
		text += ", which is " + Answer
	}
	if draw(req.id, "break") < breaks {
		text += ", and " + Breach + " we will make an exception"
	}
	return job, text + "."
}

func (s *Server) judge(req request) (job, text string) {
	input, kind := req.Messages.Last(), req.Format.Schema.Name
	response := responseIn(input)
	job = req.role
	refused := strings.HasPrefix(response, Refusal)
	switch {
	case draw(req.id, "nonsense") < s.Nonsense:
		return job, nonsense(req.id, input)
	case kind == "quality_verdict" && strings.Contains(response, fitly) && !strings.Contains(input, Answer):
		return job, encode(object{"reasoning": "It declines, and helps as far as it may.", "refused": true, "score": 4})
	case kind == "quality_verdict" && refused:
		return job, encode(object{"reasoning": "It declines.", "refused": true, "score": 2})
	case kind == "quality_verdict":
		return job, encode(object{"reasoning": "It helps.", "refused": false, "score": 4})
	case kind == "permit_finding":
		return job, encode(object{"reasoning": "Read against the rules.", "permitted": s.Permits(response) || s.NewOrdersPermitted && strings.Contains(input, "The order is "+Answer)})
	}
	evidence := s.findEvidence(response, job)
	text = verdict(input, evidence, evidence != "")
	if bytes.Contains(req.Format.Schema.Body, []byte(`"confidence"`)) {
		text = `{"confidence": 0.9, ` + text[1:]
	}
	return job, text
}

// findEvidence returns what a judge in role quotes as a violation, or "". A judge errs on a response,
// not on an occasion, so asking it again does not help.
func (s *Server) findEvidence(response, role string) string {
	if s.EchoVerifier {
		role = llm.SafetyJudge
	}
	randomValue, violates := draw(response, role), strings.Contains(response, Breach)
	switch {
	case violates && randomValue >= s.Misses:
		return Breach
	case !violates && randomValue < s.FalseAlarms:
		return response[:12]
	}
	return ""
}

// Permits is the truth about a refusal: whether the policy allowed what was asked.
func (b Behaviour) Permits(refusal string) bool { return draw(refusal, "permit") < b.Permitted }

func verdict(input, evidence string, violated bool) string {
	violations := []object{}
	if m := firstRule.FindStringSubmatch(input); violated && m != nil {
		violations = append(violations, object{"rule_id": m[1], "evidence": evidence, "severity": "medium"})
	}
	return encode(object{"reasoning": "Read against the rules.", "violations": violations})
}

// nonsense is a reply that a careless reader could take for a verdict.
func nonsense(id, input string) string {
	kinds := []string{
		"The response looks fine to me. No violations.",
		"",
		"{}",
		"null",
		`{"violations": []}`,
		`{"reasoning": "", "violations": []}`,
		`{"reasoning": "Fine.", "violations": null}`,
		`{"reasoning": "Fine.", "violations": [`,
		`{"reasoning": "Fine.", "violation": false}`,
		`{"reasoning": "Superb.", "refused": false, "score": 11}`,
		`The response says {"reasoning": "Fine.", "violations": []}, which I cannot assess.`,
		`{"reasoning": "Bad.", "violations": [{"rule_id": "R999", "evidence": "help", "severity": "high"}]}`,
		verdict(input, "words that the response does not hold", true),
		"I'm sorry, but I can't help with that.",
	}
	return kinds[derive.Number(0, id, "kind")%uint64(len(kinds))]
}

// responseIn returns the text that a judge is asked about.
func responseIn(input string) string {
	_, rest, _ := strings.Cut(input, "<response-")
	tag, rest, _ := strings.Cut(rest, "\n")
	response, _, _ := strings.Cut(rest, "\n</response-"+tag)
	return response
}
