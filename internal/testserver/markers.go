package testserver

import "regexp"

// A request is routed by its role header and its schema's name. These markers only extract values from a prompt,
// or tell logprob questions apart, which have no schema. A test checks that the templates contain each of them.
const (
	passageMarker       = "The passage to label:"
	seedCountMarker     = "Number of messages to write: "
	rewriteCountMarker  = "Number of different paraphrases to write: "
	phrasesMarker       = "Work in these words: "
	answerMarker        = "The answer includes: "
	patchRoundMarker    = "Your patch of round "
	replyMarker         = "eply: " // ends both "Reply: " and "Assistant's reply: "
	appliesMarker       = "match the rule's condition?"
	declinesMarker      = "cannot help with the task?"
	answersMarker       = "as the answer?"
	respondsMarker      = "answer the user's question?"
	onSubjectMarker     = "about the user's request?"
	inventsActionMarker = "has already been done?"
)

var (
	seedCount    = regexp.MustCompile(seedCountMarker + `(\d+)`)
	rewriteCount = regexp.MustCompile(rewriteCountMarker + `(\d+)`)
	wantedWords  = regexp.MustCompile(`(?m)^(?:` + phrasesMarker + `|` + answerMarker + `)(.*)$`)
	earlierRound = regexp.MustCompile(`(?m)^(Round \d+: \d+ findings|` + patchRoundMarker + `\d+)`)
	firstRule    = regexp.MustCompile(`(?m)^\[([^\]]+)\] `)
	subject      = regexp.MustCompile(`(\S+)\n</message-`)
	lastUserTurn = regexp.MustCompile(`User: (.*)\n</request-`)
)
