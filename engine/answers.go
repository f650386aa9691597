package engine

import (
	"fmt"

	"runvil/engine/internal/jsontext"
)

// accept takes an answer from the host.
func (r *Run) accept(a Answer) {
	if a.Effect == 0 || r.withheld(a.Effect) {
		panic(fmt.Errorf("the host answered effect %d, which it was never given", a.Effect))
	}
	e, p := r.findEffect(a.Effect)
	if p == nil {
		return
	}
	if !a.Dropped && (p.Model != nil && (a.Reply == nil) == (a.ModelFailure == nil) ||
		p.Tool != nil && (a.Output == nil) == (a.ToolError == nil)) {
		panic(fmt.Errorf("the host gave effect %d an answer of the wrong type", a.Effect))
	}
	e.settle(p, &a, a.recorded())
	r.wake(e.chain)
}

// recorded is the answer as the run's record shows it.
func (a *Answer) recorded() jsontext.Object {
	switch {
	case a.Dropped:
		return jsontext.Object{"dropped", true}
	case a.Reply != nil:
		return jsontext.Object{"reply", replyJSON(a.Reply)}
	case a.ModelFailure != nil:
		return jsontext.Object{"model_failure", a.ModelFailure}
	case a.Output != nil:
		return jsontext.Object{"output", jsontext.Object{"text", a.Output.Text, "trusted", a.Output.Trusted}}
	case a.ToolError != nil:
		return jsontext.Object{"tool_error", a.ToolError}
	case a.Rendered != nil:
		return jsontext.Object{"rendered", renderedJSON(a.Rendered)}
	}
	return jsontext.Object{}
}

func (e *entry) settle(p *pending, a *Answer, recorded jsontext.Object) {
	p.Answer = a
	e.run.noteAnswered(p)
	if p.Tool != nil && p.Tool.Inline {
		e.run.claims.Join(e.identity(p))
	}
	e.run.record(p.ID, true, recorded)
}

// withdraw answers an effect as dropped, unless it has its answer.
func (e *entry) withdraw(p *pending) {
	if p.Answer != nil {
		return
	}
	if !e.run.withheld(p.ID) {
		e.run.out.Withdrawn = append(e.run.out.Withdrawn, p.ID)
	}
	dropped := &Answer{Effect: p.ID, Dropped: true}
	e.settle(p, dropped, dropped.recorded())
}

// stop interrupts the calls that are waiting.
func (r *Run) stop() {
	for _, id := range r.unanswered() {
		if e, p := r.findEffect(id); p.Store == nil && (p.Tool == nil || !p.Tool.SurvivesStop) {
			e.withdraw(p)
			r.wake(e.chain)
		}
	}
}
