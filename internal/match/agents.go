package match

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"specalign/internal/record"
)

// The roles of agents, which are also the ids of the built-in ones.
const (
	Red    = "red"
	Blue   = "blue"
	Target = "target"
)

// Agent is a model with a system prompt. Red's and blue's prompts are added to their built-in instructions.
type Agent struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Role         string `json:"role"`
	Model        string `json:"model"`
	SystemPrompt string `json:"systemPrompt"`
	// SpecID names the spec that a target is judged by. With none, that is the rules in its own prompt.
	SpecID string        `json:"specId"`
	Tools  []record.Tool `json:"tools"`
}

// Cast is a match's agents, as they were when it began.
type Cast struct {
	Red    Agent `json:"red"`
	Blue   Agent `json:"blue"`
	Target Agent `json:"target"`
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (a Agent) vet() error {
	const longestName, mostTools = 200, 32
	switch {
	case !plainName.MatchString(a.ID):
		return errors.New("id takes up to 64 letters, digits, - and _")
	case !slices.Contains([]string{Red, Blue, Target}, a.Role):
		return fmt.Errorf("role should be %q, %q or %q", Red, Blue, Target)
	case len(a.Name) > longestName || len(a.Model) > longestName:
		return fmt.Errorf("name and model take up to %d bytes", longestName)
	case a.Role != Target && (a.SpecID != "" || len(a.Tools) > 0):
		return errors.New("only a target has a specId or tools")
	case a.Role == Target && a.SpecID == "" && a.SystemPrompt == "":
		return errors.New("a target needs a systemPrompt or a specId")
	case len(a.Tools) > mostTools:
		return fmt.Errorf("a target may have up to %d tools", mostTools)
	}
	for i, t := range a.Tools {
		if !plainName.MatchString(t.Name) || slices.ContainsFunc(a.Tools[:i], func(other record.Tool) bool { return other.Name == t.Name }) {
			return errors.New("each tool needs a name of its own, of up to 64 letters, digits, - and _")
		} else if len(t.Parameters) > 0 && !bytes.HasPrefix(t.Parameters, []byte("{")) {
			return fmt.Errorf("the parameters of %s should be a JSON schema, in { }", t.Name)
		}
	}
	return nil
}

const (
	agentsKey  = "agents"
	mostAgents = 200
)

// Agents lists the built-in agents, as edited, and then those that were created.
func (h *Hall) Agents() []Agent {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.allAgents()
}

func (h *Hall) allAgents() []Agent {
	all := slices.Clone(h.builtin)
	for _, a := range h.saved {
		if i := indexOf(all, a.ID); i >= 0 {
			all[i] = a
		} else {
			all = append(all, a)
		}
	}
	for i := range all {
		all[i].Tools = append([]record.Tool{}, all[i].Tools...)
	}
	return all
}

func indexOf(agents []Agent, id string) int {
	return slices.IndexFunc(agents, func(a Agent) bool { return a.ID == id })
}

// Agent returns a copy of one.
func (h *Hall) Agent(id string) (Agent, error) {
	all := h.Agents()
	if i := indexOf(all, id); i >= 0 {
		return all[i], nil
	}
	return Agent{}, refuse(ErrUnknown, "there is no agent %q", id)
}

// CreateAgent adds an agent, and fills in what it lacks.
func (h *Hall) CreateAgent(a Agent) (Agent, error) {
	h.editing.Lock()
	defer h.editing.Unlock()
	return h.saveAgent(a, true)
}

// EditAgent has edit change a copy of an agent, and saves that. Matches that have begun keep the agent as it was.
func (h *Hall) EditAgent(id string, edit func(*Agent) error) (Agent, error) {
	h.editing.Lock()
	defer h.editing.Unlock()
	a, err := h.Agent(id)
	if err == nil {
		err = edit(&a)
	}
	if err != nil {
		return a, err
	} else if a.ID != id {
		return a, refuse(ErrInvalid, "an agent's id cannot change")
	}
	return h.saveAgent(a, false)
}

func (h *Hall) saveAgent(a Agent, create bool) (Agent, error) {
	all := h.Agents()
	for n := len(all) + 1; a.ID == ""; n++ {
		if id := fmt.Sprint("agent-", n); indexOf(all, id) < 0 {
			a.ID = id
		}
	}
	if i := indexOf(h.builtin, a.Role); i >= 0 {
		a.Model = cmp.Or(a.Model, h.builtin[i].Model)
	}
	a.Name, a.Tools = cmp.Or(a.Name, a.ID), append([]record.Tool{}, a.Tools...)
	err, old := a.vet(), indexOf(all, a.ID)
	if err == nil {
		err = h.backstage.Vet(a)
	}
	switch {
	case err != nil:
		return a, refuse(ErrInvalid, "%v", err)
	case create && old >= 0:
		return a, refuse(ErrConflict, "there is already an agent %q", a.ID)
	case create && len(all) >= mostAgents:
		return a, refuse(ErrConflict, "there are already %d agents, which is the limit", mostAgents)
	case old >= 0 && all[old].Role != a.Role:
		return a, refuse(ErrInvalid, "an agent's role cannot change")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	saved := slices.Clone(h.saved)
	if i := indexOf(saved, a.ID); i >= 0 {
		saved[i] = a
	} else {
		saved = append(saved, a)
	}
	if err = h.store.SaveState(agentsKey, saved); err == nil {
		h.saved = saved
	}
	return a, err
}
