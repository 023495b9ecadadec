// franz-go's producer in producers.ts. Its arguments are the broker, the topic, the input, and the two times.
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func main() {
	// Idempotence, acks=all and five requests in flight are its defaults.
	client, err := kgo.NewClient(
		kgo.SeedBrokers(os.Args[1]),
		kgo.DefaultProduceTopic(os.Args[2]),
		kgo.ProducerLinger(5*time.Millisecond),
		kgo.ProducerBatchMaxBytes(16<<10),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MaxBufferedBytes(32<<20),
		kgo.MaxBufferedRecords(1<<30),
	)
	check(err)
	input, err := os.ReadFile(os.Args[3])
	check(err)
	var events [][][]byte
	for _, line := range bytes.Split(input, []byte("\n")) {
		events = append(events, bytes.Split(line, []byte("\t")))
	}
	var written atomic.Int64
	onOutcome := func(_ *kgo.Record, err error) {
		check(err)
		written.Add(1)
	}
	ctx := context.Background()
	for _, ms := range os.Args[4:6] {
		duration, err := time.ParseDuration(ms + "ms")
		check(err)
		start, cpuBefore, sent := time.Now(), cpuSeconds(), 0
		for ; time.Since(start) < duration; sent += len(events) {
			for _, event := range events {
				client.Produce(ctx, &kgo.Record{Key: event[0], Value: event[1]}, onOutcome)
			}
		}
		check(client.Flush(ctx))
		fmt.Printf("{\"written\":%d,\"records\":%d,\"seconds\":%f,\"cpuSeconds\":%f}\n",
			written.Load(), sent, time.Since(start).Seconds(), cpuSeconds()-cpuBefore)
	}
}
