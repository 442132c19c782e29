package prove

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/assaybot/assay/internal/pb"
)

// releasedFile returns proof.proto as it was released.
func releasedFile(t *testing.T) protoreflect.FileDescriptor {
	t.Helper()
	image, err := os.ReadFile("../../../proto/released.binpb")
	require.NoError(t, err)
	set := &descriptorpb.FileDescriptorSet{}
	require.NoError(t, proto.Unmarshal(image, set))
	files, err := protodesc.NewFiles(set)
	require.NoError(t, err)
	file, err := files.FindFileByPath("assay/v1/proof.proto")
	require.NoError(t, err)
	return file
}

func TestBugReportsPassBetweenThisBuildAndTheRelease(t *testing.T) {
	const text = `step: STEP_RUN report {
		repository { id: 7 name: "shop" } head_sha: "abc" clone_url: "https://example.com/shop.git"
		title: "A crash" description: "With an empty basket." settings: "{}"
	}`
	released, present := dynamicpb.NewMessage(releasedFile(t).Messages().ByName("ProofRecord")), &pb.ProofRecord{}
	require.NoError(t, prototext.Unmarshal([]byte(text), released))
	require.NoError(t, prototext.Unmarshal([]byte(text), present))

	for writer, reader := range map[proto.Message]proto.Message{released: present, present: released} {
		stored, err := proto.Marshal(writer)
		require.NoError(t, err)
		decoded := reader.ProtoReflect().New().Interface()
		require.NoError(t, proto.Unmarshal(stored, decoded))
		assertSame(t, reader, decoded)
	}
}

// buf.yaml excuses changes of type in all of proof.proto, and only ProofRecord.report needs that.
func TestOtherFieldsKeepTheirReleasedTypes(t *testing.T) {
	messages := releasedFile(t).Messages()
	for i := range messages.Len() {
		released := messages.Get(i)
		present := pb.File_assay_v1_proof_proto.Messages().ByName(released.Name())
		for j := range released.Fields().Len() {
			field := released.Fields().Get(j)
			if field.FullName() == "assay.v1.ProofRecord.report" {
				continue
			}
			was := protodesc.ToFieldDescriptorProto(field)
			is := protodesc.ToFieldDescriptorProto(present.Fields().ByNumber(field.Number()))
			assert.Equal(t, was.GetType(), is.GetType(), field.FullName())
			assert.Equal(t, was.GetTypeName(), is.GetTypeName(), field.FullName())
		}
	}
}
