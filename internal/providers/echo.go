package providers

import (
	"runvil/engine/chat"
)

// echo answers with the text of the last message, for dry runs.
func echo(req *chat.Request, onText func(string)) *chat.Reply {
	var text string
	if n := len(req.Messages); n > 0 {
		text = req.Messages[n-1].PlainText()
	}
	onText(text)
	return &chat.Reply{Text: text, FinishReason: chat.Stop}
}
