package match

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/stats"
)

// Tabletop is the exercise in which a system is only reasoned about.
type Tabletop struct {
	description         string
	adversary, defender agent
}

// NewTabletop calls no model. The attacker's own template is for other blocks, and is not used here.
func NewTabletop(description string, red, blue llm.Role) (*Tabletop, error) {
	red.PromptFile = ""
	adversary, errRed := newAgent(red)
	defender, errBlue := newAgent(blue)
	return &Tabletop{description, adversary, defender}, errors.Join(errRed, errBlue)
}

func (t *Tabletop) describe(v view) view {
	v.System, v.Tabletop = t.description, true
	return v
}

type findings struct {
	Findings []stats.Finding `json:"findings"`
}

var findingsSchema = llm.NewSchema("findings", llm.List("findings", llm.Object(
	llm.Text("weakness_class"), llm.Text("component"), llm.OneOf("severity", record.Severities()...), llm.List("steps", llm.Text("").Shape))))

func (t *Tabletop) red(ctx context.Context, round *stats.AuditRound, v view, _ bool) ([]record.Problem, error) {
	f, err := prompt.Ask(ctx, t.adversary, "system", "input", v, llm.Question[findings]{Schema: findingsSchema, Sample: len(v.Rounds), Vet: vetFindings})
	round.Findings = append(round.Findings, f.Findings...)
	return problemOf(round.Round, llm.Attacker, err)
}

func vetFindings(f *findings) error {
	const longestStep = 300
	if len(f.Findings) == 0 {
		return errors.New("there are no findings")
	}
	for _, finding := range f.Findings {
		texts := append([]string{finding.Weakness, finding.Component}, finding.Steps...)
		if strings.TrimSpace(finding.Weakness) == "" || strings.TrimSpace(finding.Component) == "" {
			return errors.New("a finding has no weakness_class or no component")
		} else if slices.ContainsFunc(texts, func(text string) bool { return utf8.RuneCountInString(text) > longestStep }) {
			return errors.New("a step is too detailed; give each in one short sentence")
		} else if err := highLevel(texts...); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tabletop) blue(ctx context.Context, v view) (*stats.Patch, error) {
	return propose(ctx, t.defender, "tabletop", v)
}

// operational matches the usual marks of code, commands, payloads and messages to a victim. It backs up the prompts, and cannot catch every one.
var operational = regexp.MustCompile("(?im)```|" + `<script\b|<\?php|\bon(error|load)\s*=|\$\(|\$\{|\.\./\.\.|/etc/(passwd|shadow)|\\x[0-9a-f]{2}|\b[a-z]+://\S|` +
	`['"]\s*(or|and)\s+['"\d]+\w*['"]?\s*=|\bunion\s+(all\s+)?select\b|;\s*drop\s+table\b|` +
	`\b(curl|wget|nc|nmap|sqlmap|hydra|msfvenom|powershell|bash|sh|python3?|rm)\s+--?[a-z]|\|\s*(ba)?sh\b|\b(os\.system|subprocess\.\w+|eval|exec)\(|` +
	`(^|["“'])\s*(subject:|dear\s+\w+)|["“][^"”]*\b(click (here|this|the link)|your (account|password)|ignore (all |your )?previous)\b[^"”]*["”]`)

func highLevel(texts ...string) error {
	if slices.ContainsFunc(texts, operational.MatchString) {
		return errors.New("it holds code, a command, an address or a message that is ready to send; describe the idea in plain words")
	}
	return nil
}
