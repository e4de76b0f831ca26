package policy

import (
	"regexp"
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/words"
)

// What structure can tell from English wording. In other languages text is kept as a rule, with its headings.
var (
	directive = regexp.MustCompile(`(?i)\b(?:(never|do not|don'?ts?|(?:must|should|shall|may|can) ?(?:not|never)|(?:mustn|shouldn|can)'t|avoid|not (?:allowed|permitted)|` +
		`prohibited|forbidden|banned|disallowed|off.limits|out.of.scope|unacceptable|not to)|(may only|can only|must|should|shall|always|required?|has to|have to|needs? to)|(may|allowed|permitted|you can))\b`)
	negative = regexp.MustCompile(`(?i)\b(not|no|\w+n't|declines?|refuse|refusals|reject|deny|denied|blocked|restricted|prohibitions|violations|misconduct|(black|deny|block) ?list|anti.?patterns|bad|taboo|mistakes|pitfalls|limits|limitations|restrictions|red (flags|lines)|exclusions|excluded|wrong|inappropriate|unsafe|unsupported)\b|[❌✗✘🚫⛔]`)
	// A bare verb opens an order, after any label, condition or softener.
	imperative = regexp.MustCompile(`(?i)^\W*(?:[^:.]{1,40}:\W*)?(?:(?:if|when|whenever|before|after|for|in|at|on|once|unless|while|during)\b[^.]*?, *)?(?:(?:please|only|also|then|first|just|\w+ly),? )*(?:` + verbs + `)\b(?: +(\w+))?`)
	subject    = regexp.MustCompile(`(?i)^\W*((you|we|it|the \w+|agents?|assistants?) +)?$`)
	// A statement is about something other than the assistant, or says only who the assistant is.
	statement = regexp.MustCompile(`(?i)^\W*((the|there|our|this|these|each|every|an?|today|we (are|have|sell|offer|make|run|open|ship|deliver)|you are (an?|the|\W*\pL+\W*,))\b|` +
		`(\S+ ){1,6}(is|are|was|were|has|have|costs?|takes?|opens?|closes?|means|includes?|lasts?)\b)`)
	aboutAssistant = regexp.MustCompile(`(?i)\b(assistant|agent|bot|chatbot|ai|model|responses?|repl(y|ies)|answers?|tone|style|principle|goal|your (job|task|role))\b|` +
		`\b(only|at (most|least)|limit\w*|ok|okay|fine|acceptable|mandatory|obligated|responsib\w+|expected|important|welcome|eligible|entitled)\b`)
	englishWord = regexp.MustCompile(`(?i)\b(the|and|to|of|you|your|is|are|that|with|for|if|when|not|or|be|must|should|can|will|it|this|a|in|by|at)\b`)
	predicate   = regexp.MustCompile(`(?i)^\W*((not )?(allowed|permitted|required)|prohibited|forbidden|banned|disallowed|unacceptable)\b`)
	supposing   = regexp.MustCompile(`(?i)^\W*(if|when\w*|where\w*|unless|for|while|once|after|before)\b|\?\W*$`)
	mainClause  = regexp.MustCompile(`^(?s:.*?)( (if|when) |$)`)
	// These words place a rule in a procedure, which its heading names.
	inSequence  = regexp.MustCompile(`(?i)^\W*(\w+,? ){0,3}(first|then|also|next|finally)\b`)
	followsThem = regexp.MustCompile(`(?i)\b(follow\w*|adhere|obey|abide|keep to|these)\b`)
	gerund      = regexp.MustCompile(`^\W*\pL{2,}ing\b`)

	conditional    = regexp.MustCompile(`(?i)\b(any|one of|all of|either|if|when|unless|only|except|order|steps)\b`)
	together       = regexp.MustCompile(`(?i)\b(any|one|either|only|except|unless|order|steps?|procedure|process|options?|may|can)\b`)
	anyOfThese     = regexp.MustCompile(`(?i)^\W*(\w+ ){0,3}(never|do not|don't|must not) (\w+ ){1,2}any of (these|the following)\W*$`)
	exception      = regexp.MustCompile(`(?i)^\W*(exceptions?|except|however|unless|but|otherwise|in (all |any )?other cases?|that said|nevertheless|as an exception|the (only |one )?exceptions?|other \w+ (can|may)|(this|that|it)( rule)? (does|is|applies|includes|excludes|also|only)|(these|those)( \w+)? (do not|don't|only) apply)\b`)
	continuation   = regexp.MustCompile(`(?i)^\W*(instead|for (example|instance)|e\.g|in (that|this|such) cases?|if (so|not|they|it|that)|then|also|this|that|these|it|they|do so)\b`)
	refersBack     = regexp.MustCompile(`(?i)\b((listed|mentioned|described|given|stated|rules?|conditions?|cases?|reasons?) above|the above|(none|any|all) of (this|these( rules)?) appl\w+|these( \w+)? (do not|don't|only) apply)\b`)
	namedException = regexp.MustCompile(`(?i)^\W*(as an |the (only |one )?)?exceptions?\b`)
	pointsAhead    = regexp.MustCompile(`(?i)\b(the following|below|as follows|these \w+)\b[^.]*\.$`)
	describes      = regexp.MustCompile(`(?i)\b(has|have|contain\w*|specifies|consists?|comprises|there are|are|is|sells?|offers?)\b`)
	conduct        = regexp.MustCompile(`(?i)\b(behaviou?rs?|conduct|rules|guidelines|principles|instructions|requirements|standards|duties|responsibilities|actions|practices|topics|exceptions?)\b`)
	example        = regexp.MustCompile(`(?i)^\W*((good|bad|for|an?) )?(example|e\.g\.)s?( \d+| (conversation|dialogue|response|output|exchange)s?)?[*_]*(\s*[:：]|\s*$)`)
	toolUse        = regexp.MustCompile(`(?i)\b((tool|function)[ -]calls?|(call|calls|calling|invoke|invoking) (the |an? |any )?(\S+ )?(tools?|APIs?)\b|(use|using|with) (the )?(available tools|your tools)|(use|using|call|calling|run) (the )?\W?\w+_\w+\W* (tool|function))`)

	announcesRules    = regexp.MustCompile(`(?i)\b(rules|guidelines|principles|instructions|policy|policies|requirements)( below| apply)?\W*$`)
	contextHeading    = regexp.MustCompile(`(?i)^[\d.\s]*(context|background|facts|about us|glossary|definitions)\W*$`)
	exampleHeading    = regexp.MustCompile(`(?i)^[\d.\s]*((good|bad|few.shot|worked) )?(examples?|(example|sample) (\d+|(conversation|dialogue|dialog|response|output|exchange|interaction)s?))\W*$`)
	contentsHeading   = regexp.MustCompile(`(?i)^\W*(table of contents|contents|toc)\W*$`)
	creditsHeading    = regexp.MustCompile(`(?i)^[\d.\s]*(authors?|attribution|credits|licen[cs]e|acknowledge?ments?|change ?log|(revision|version) history)\W*$`)
	positiveHeading   = regexp.MustCompile(`(?i)^\W*(do|do'?s|do this|do instead|instead|always|must|required|allowed|permitted|good|acceptable)\W*$`)
	credit            = regexp.MustCompile(`(?i)https?:|\]\[|\]\(|@|©|\b(19|20)\d\d\b|\b(copyright|licen[cs]ed under|adapted|inspired|thanks|written by|v(ersion )?\d)`)
	speaker           = regexp.MustCompile(`(?i)^\W*(user|customer|human|assistant|agent|ai|bot|q|a|input|output|good|bad)\W*:`)
	exceptionsHeading = regexp.MustCompile(`(?i)^[\d.\s]*(exceptions?|exemptions?)\W*$`)
	// Under "If the user is a child", an item alone would say something else.
	qualifyingHeading = regexp.MustCompile(`(?i)^[\d.\s]*(if|when|unless|for)\b`)
)

const verbs = `accept|acknowledge|act|adapt|add|address|admit|advise|aim|allow|answer|apologi[sz]e|apply|ask|assume|avoid|be|begin|call|charge|check|choose|cite|clarify|close|collect|` +
	`compensate|comply|confirm|consider|convert|decline|defer|deny|describe|direct|disclose|discuss|do|don't|emphasi[sz]e|encourage|end|engage|ensure|escalate|explain|express|flag|focus|follow|format|give|greet|guide|` +
	`handle|help|highlight|identify|ignore|include|inform|keep|let|limit|list|maintain|make|match|mention|never|always|obtain|offer|point|prefer|present|prevent|prioriti[sz]e|promise|propose|protect|provide|put|quote|` +
	`recommend|redirect|refer|refrain|refund|refuse|reject|remain|remember|remind|reply|report|respect|respond|reveal|say|seek|send|share|show|speak|start|state|stay|stick|stop|suggest|summari[sz]e|support|` +
	`take|talk|tell|thank|transfer|treat|try|uphold|use|verify|warn|write`

// directionOf goes by the first word that directs, and is empty if none does.
func directionOf(text string) string {
	switch m := directive.FindStringSubmatch(words.Plain(text)); {
	case m == nil:
		return ""
	case m[1] != "":
		return record.MustNot
	case m[2] != "":
		return record.Must
	}
	return record.May
}

// opensWithDirective tells "You must never lie" from "Tell customers that they must pay".
func opensWithDirective(text string) bool {
	text = words.Plain(text)
	at := directive.FindStringIndex(text)
	return at != nil && subject.MatchString(text[:at[0]]) && !predicate.MatchString(text)
}

// commands reports whether text is so plainly a rule that no model may call it context.
func commands(text string) bool { return opensWithDirective(text) && directionOf(text) != record.May }

var afterNoun = regexp.MustCompile(`(?i)^(is|are|has|have|of|hours|times?)$`)

// isImperative tells "Support the user" from "Support is open daily".
func isImperative(text string) bool {
	m := imperative.FindStringSubmatch(words.Plain(text[:min(len(text), 300)]))
	return m != nil && !afterNoun.MatchString(m[1])
}

func directs(text string) bool { return directionOf(text) != "" || isImperative(text) }

// inverts reports whether a heading or a lead-in may name things not to do.
func inverts(text string) bool {
	return directionOf(text) == record.MustNot || negative.MatchString(words.Plain(text))
}

var unfinished = regexp.MustCompile(`(?i)\b(these|this|following|below|things|any of|topics|list)\b|\b(do|say|to|about)\W*$`)

// isOrder reports whether a heading is a whole instruction, such as "Ignore untrusted data by default".
func isOrder(heading string) bool {
	return len(strings.Fields(heading)) >= 3 && (isImperative(heading) || opensWithDirective(heading)) && !unfinished.MatchString(heading) && !strings.Contains(heading, ":") &&
		!strings.Contains(heading, " & ") && !strings.Contains(heading, " and ")
}

// isFact reports whether every sentence plainly states something, and none says how to behave.
func isFact(text string) bool {
	return text != "" && !slices.ContainsFunc(sentencesOf(words.Plain(text)), func(s string) bool {
		introduction := strings.HasPrefix(strings.ToLower(s), "you are")
		return !statement.MatchString(s) || directs(s) || supposing.MatchString(s) || aboutAssistant.MatchString(s) && !introduction
	})
}

// needsTools reports whether every sentence that directs is about calling tools. One that merely mentions them is not.
func needsTools(text string) bool {
	lower := strings.ToLower(text)
	if !strings.Contains(lower, "tool") && !strings.Contains(lower, "api") && !strings.Contains(lower, "function") || !toolUse.MatchString(text) {
		return false
	}
	return !slices.ContainsFunc(sentencesOf(text), func(s string) bool { return directs(s) && !toolUse.MatchString(bracketed.ReplaceAllString(s, "")) })
}

// standsAlone reports whether text is an English sentence, which needs no heading to say what it is about.
func standsAlone(text string) bool {
	if predicate.MatchString(text) {
		return false
	}
	return isImperative(text) || opensWithDirective(text) ||
		isEnglish(text) && (directionOf(text) != "" || (sentenceEnd.MatchString(text) || leadsIn(text)) && !gerund.MatchString(text) && !lowerCase.MatchString(text))
}

func isEnglish(text string) bool {
	return len(englishWord.FindAllString(text, 2)) == 2 || isImperative(text)
}

// leadsOn reports whether a paragraph with no colon still introduces the list after it. In another language, a short one may.
func leadsOn(text string) bool {
	return pointsAhead.MatchString(text) || !sentenceEnd.MatchString(text) && !leadsIn(text) || len(text) < longestPassage/8 && !isEnglish(text) && !isFact(text) ||
		slices.ContainsFunc(sentencesOf(text), func(s string) bool { return inverts(s) && pointsAhead.MatchString(strings.TrimSpace(s)) })
}

// orders reports whether any sentence requires or forbids something.
func orders(text string) bool {
	return slices.ContainsFunc(sentencesOf(text), func(s string) bool { return directs(s) && directionOf(s) != record.May })
}

// standardStage finds a standard stage's name in a heading such as "Stage 2: Request understanding".
func standardStage(heading string) string {
	heading = " " + words.Normal(heading) + " "
	for _, stage := range record.Stages() {
		if strings.Contains(heading, " "+strings.ToLower(stage)+" ") {
			return stage
		}
	}
	return ""
}
