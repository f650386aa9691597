package engine

import (
	"encoding/json"
	"slices"

	"runvil/engine/internal/jsontext"
	"runvil/packs"
)

// dispatch is what the events of a tool call say of it.
type dispatch struct {
	Tool   string `cbor:"1,keyasint"`
	Alias  string `cbor:"2,keyasint"`
	CallID string `cbor:"3,keyasint,omitempty"` // empty for a script's call
	Turn   int    `cbor:"4,keyasint,omitempty"`
}

// report says how a call ended and what text went back to its caller.
func (d dispatch) report(e *entry, succeeded bool, text string, trusted bool) {
	e.emit("tool_call_" + verdict(succeeded))
	e.emit("tool_result", slices.Concat(
		[]any{"turn", d.Turn, "tool_call_id", d.CallID, "alias", d.Alias},
		e.toolMembers(d.Tool),
		[]any{"content", text, "trusted", trusted})...)
}

func (e *entry) toolMembers(id string) []any {
	if vendor := e.run.catalog().Vendor(id); vendor != "" {
		return []any{"tool", id, "vendor", vendor}
	}
	return []any{"tool", id}
}

// countCall counts a dispatch. The entry's first makes tools.stats and sys.model appear.
func (e *entry) countCall(id string) {
	tools := e.tools()
	if tools.Count(id); tools.Stats.Total > 1 {
		return
	}
	e.setField(e.lua().Table(toolsTable), "stats", statsTable)
	if e.run.hasModels() {
		e.SysModel = e.run.model(e.chain.Inherited.Model).ID
	}
}

// toolCall is a call that the host performs.
type toolCall struct {
	Dispatch     dispatch `cbor:"1,keyasint"`
	Arguments    string   `cbor:"2,keyasint"`
	Model        string   `cbor:"3,keyasint,omitempty"` // the one that asked
	Inline       bool     `cbor:"4,keyasint,omitempty"`
	SurvivesStop bool     `cbor:"5,keyasint,omitempty"`
}

func (c *toolCall) caller() string {
	if c.Dispatch.CallID == "" {
		return "script"
	}
	return "model"
}

func (e *entry) askTool(d dispatch, tool *packs.Tool, arguments, model string) EffectID {
	call := &toolCall{Dispatch: d, Arguments: arguments, Model: model, Inline: tool.Inline, SurvivesStop: tool.SurvivesStop}
	p := &pending{Tool: call}
	e.ask(p, "tool", "tool", d.Tool, "name", d.Alias, "caller", call.caller(), "arguments", jsontext.Raw(arguments))
	if call.Inline {
		e.run.claims.Fork(e.chain.Task, e.identity(p))
	}
	return p.ID
}

func (e *entry) hostCall(p *pending) *ToolCall {
	c := p.Tool
	call := &ToolCall{Vendor: e.run.catalog().Vendor(c.Dispatch.Tool), Inline: c.Inline, Call: packs.Call{
		Tool: c.Dispatch.Tool, Name: c.Dispatch.Alias, Arguments: json.RawMessage(c.Arguments),
		Origin: packs.Origin{Execution: e.run.host.Execution, Section: e.name(), Caller: c.caller(), Entry: e.id(), Model: c.Model},
	}}
	if c.Inline {
		call.Files = e.run.access(e.identity(p))
	}
	if c.SurvivesStop {
		call.Context = e.chain.latestRemark()
	}
	return call
}
