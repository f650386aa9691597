package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"runvil/internal/durable"
)

type queue struct {
	client *sqs.Client
	url    *string
}

var _ durable.Queue = (*queue)(nil)

func (q *queue) Send(ctx context.Context, messages []durable.Message) error {
	const batchSize, batchesAtOnce = 10, 16
	var batches errgroup.Group
	batches.SetLimit(batchesAtOnce)
	for batch := range slices.Chunk(messages, batchSize) {
		batches.Go(func() error { return q.sendBatch(ctx, batch) })
	}
	return batches.Wait()
}

func (q *queue) sendBatch(ctx context.Context, messages []durable.Message) error {
	entries := make([]types.SendMessageBatchRequestEntry, len(messages))
	for i, message := range messages {
		body, err := json.Marshal(message)
		if err != nil {
			return err
		}
		entries[i] = types.SendMessageBatchRequestEntry{
			Id: new(strconv.Itoa(i)), MessageBody: new(string(body)), DelaySeconds: int32(math.Ceil(message.Delay.Seconds())),
		}
	}
	output, err := call(ctx, q.client.SendMessageBatch, &sqs.SendMessageBatchInput{QueueUrl: q.url, Entries: entries})
	if err == nil && len(output.Failed) > 0 {
		return fmt.Errorf("SQS refused %d of %d messages: %s", len(output.Failed), len(entries), aws.ToString(output.Failed[0].Message))
	}
	return err
}
