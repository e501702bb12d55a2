package autoscaler

import (
	"context"
	"math"
	"net"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

func TestRequestPastTheLimitIsRefused(t *testing.T) {
	// It needs no engine, since neither request gets as far as a handler.
	listener, server := bufconn.Listen(1<<20), NewServer(t.Context(), nil)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:///memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	// Zeros are not a message, so a request that is let in fails in the decoder.
	send := func(size int) *status.Status {
		request := &emptypb.Empty{}
		request.ProtoReflect().SetUnknown(make([]byte, size))
		return status.Convert(conn.Invoke(t.Context(), pb.CloudProvider_NodeGroupDeleteNodes_FullMethodName, request, &emptypb.Empty{}))
	}
	const limit = 64 << 20
	if got := send(limit + 1); got.Code() != codes.ResourceExhausted || !strings.Contains(got.Message(), strconv.Itoa(limit)) {
		t.Errorf("one byte past the limit: got %v", got)
	}
	if got := send(limit); got.Code() != codes.Internal || !strings.Contains(got.Message(), "unmarshal") {
		t.Errorf("at the limit: got %v", got)
	}
}

func TestHugeDeltaOfTheWrongSignIsRefused(t *testing.T) {
	p := &provider{}
	if _, err := p.NodeGroupIncreaseSize(t.Context(), &pb.NodeGroupIncreaseSizeRequest{Delta: math.MinInt32}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("an increase: got %v", err)
	}
	if _, err := p.NodeGroupDecreaseTargetSize(t.Context(), &pb.NodeGroupDecreaseTargetSizeRequest{Delta: math.MaxInt32}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("a decrease: got %v", err)
	}
}

func TestHugeDecreaseTakesOnlyWhatHasNoNode(t *testing.T) {
	g := &engine.Group{Size: 2, Machines: []engine.Machine{{Name: "joined", Joined: true}}, Vacancies: make([]engine.Vacancy, 1)}
	if victims, vacancies := pickFailedReplicas(g, -math.MinInt32, true); len(victims) > 0 || len(vacancies) != 1 {
		t.Errorf("got %v and %v vacancies", victims, vacancies)
	}
}
