package openai

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/internal/wire"
	"github.com/limpet/limpet/internal/text"
)

// Embed returns a vector for each text, in order. Dimensions may be 0.
func Embed(ctx context.Context, o agent.Endpoint, dimensions int, texts []string) ([][]float32, error) {
	c := newClient(o)
	reply, err := c.library(boundedClient{c.server.Client}).CreateEmbeddings(ctx, goopenai.EmbeddingRequestStrings{
		Model: goopenai.EmbeddingModel(o.Model), Input: texts, Dimensions: dimensions,
		EncodingFormat: goopenai.EmbeddingEncodingFormatFloat,
	})
	vectors := make([][]float32, len(texts))
	for _, item := range reply.Data {
		if item.Index >= 0 && item.Index < len(vectors) {
			vectors[item.Index] = item.Embedding
		}
	}
	if err == nil && slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 }) {
		err = errors.New("its reply lacks a vector for some text")
	}
	if err != nil {
		words := wire.Cause(err).Error()
		if c.server.Key != "" {
			words = strings.ReplaceAll(words, c.server.Key, "[key]")
		}
		return nil, fmt.Errorf("no embeddings from %s: %s; check [embeddings]", c.server.Address, text.Line(words, 300))
	}
	return vectors, nil
}

type boundedClient struct{ *http.Client }

func (c boundedClient) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.Client.Do(req)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(resp.Body, 4*wire.MaxReply), resp.Body}
	}
	return resp, err
}
