package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
)

const (
	// JSONType is the media type of every reply but a problem, a text or a file.
	JSONType = "application/json"
	textType = "text/plain; charset=utf-8"
)

// Encode returns value as one line of JSON, with no HTML escapes to swell it.
func Encode(value any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return body.Bytes(), err
}

func (c *call) sendJSON(status int, value any) error {
	body, err := Encode(value)
	if err != nil {
		return err
	}
	if c.r.Method == http.MethodGet && (len(body) > c.options.ReplyBytes || c.r.Header.Get("Range") != "") {
		return c.sendRanged(JSONType, body)
	}
	c.write(status, JSONType, body)
	return nil
}

func (c *call) write(status int, mediaType string, body []byte) {
	c.w.Header().Set("Content-Type", mediaType)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a caller that has gone needs no reply
}
