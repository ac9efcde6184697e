// Instantiating, updating and launching graphs, and the objects that graphs keep alive.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// A cudaGraphInstantiateParams.
struct Instantiation {
  std::uint64_t flags;
  Handle uploadStream;
  Handle errorNode;
  int failed;
};

void instantiate(Device& device, Handle* executable, Handle graph, std::uint64_t flags) {
  require(executable != nullptr);
  *executable = device.executables().instantiate(graph, flags);
}

void updateExecutable(Device& device, Handle executable, Handle graph, UpdateResult* answer) {
  const UpdateResult result = device.executables().update(executable, graph);
  offer(answer, result);
  require(result.kind == UpdateResult::kSuccess, Code::GraphUpdateFailure);
}

/// As CUDA 11 answers.
void updateExecutable(Device& device, Handle executable, Handle graph, Handle* node, int* kind) {
  const UpdateResult result = device.executables().update(executable, graph);
  offer(node, result.node);
  offer(kind, result.kind);
  require(result.kind == UpdateResult::kSuccess, Code::GraphUpdateFailure);
}

bool& isEnabled(Device& device, Handle executable, Handle handle) {
  runtime::Graph::Node& node = device.executables().node(executable, handle);
  require(typeOf(node.command) <= NodeType::Fill);
  return node.enabled;
}

/// The program's own references to an object.
struct UserReferences {
  std::weak_ptr<void> object;
  UserObject held;
  std::uint64_t count = 0;
};

HandleTable<UserReferences, Code::InvalidValue>& userObjects() {
  static auto& objects = *new HandleTable<UserReferences, Code::InvalidValue>; // Destructors of the program use it.
  return objects;
}

void retainObject(Handle handle, unsigned count) {
  UserReferences& references = userObjects()[handle];
  require(count != 0);
  references.held = references.object.lock();
  references.count += count;
}

void releaseObject(Handle handle, unsigned count) {
  UserReferences& references = userObjects()[handle];
  require(count != 0 && count <= references.count);
  if ((references.count -= count) == 0)
    UserObject(std::move(references.held)).reset(); // The last reference takes `references` with it.
}

Handle createObject(Device& device, HostFunction destroy, unsigned count, unsigned flags) {
  constexpr unsigned kNoDestructorSync = 1;
  require(destroy.function != nullptr && count != 0 && flags == kNoDestructorSync);
  const Handle handle = userObjects().add({});
  const UserObject object(&device, [handle, destroy](Device* owner) {
    userObjects().erase(handle);
    owner->queue().callLater(destroy);
  });
  userObjects()[handle] = {object, object, count};
  return handle;
}

void giveObjectToGraph(Device& device, Handle graph, Handle handle, unsigned count, unsigned flags) {
  constexpr unsigned kMove = 1;
  std::vector<UserObject>& objects = device.graphs().resourcesOf(graph).objects;
  const UserObject object = userObjects()[handle].object.lock();
  require(count != 0 && flags <= kMove);
  if (flags == kMove)
    releaseObject(handle, count);
  objects.insert(objects.end(), count, object);
}

void takeObjectFromGraph(Device& device, Handle graph, Handle handle, unsigned count) {
  std::vector<UserObject>& objects = device.graphs().resourcesOf(graph).objects;
  const UserObject object = userObjects()[handle].object.lock();
  const auto isSame = [&](const UserObject& other) {
    return !other.owner_before(object) && !object.owner_before(other);
  };
  require(count != 0 && std::ranges::count_if(objects, isSame) >= count);
  while (count-- != 0)
    objects.erase(std::ranges::find_if(objects, isSame));
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags,
           (Out<Handle> executable, Handle graph, std::uint64_t flags),
           call([&](Device& device) { instantiate(device, executable, graph, flags); }))

/// Before CUDA 12 its third parameter was no flags, but where to report an error.
PTXI_ENTRY Code cudaGraphInstantiate(Out<Handle> executable, Handle graph, std::uint64_t flags) {
  return call(
      [&](Device& device) { instantiate(device, executable, graph, device.runtimeVersion() >= kCuda12 ? flags : 0); });
}

PTXI_ENTRY Code cuGraphInstantiate_v2(Out<Handle> executable, Handle graph) {
  return call([&](Device& device) { instantiate(device, executable, graph, 0); });
}

PTXI_TWINS(cudaGraphInstantiateWithParams, cuGraphInstantiateWithParams,
           (Out<Handle> executable, Handle graph, Instantiation* parameters), call([&](Device& device) {
             require(parameters != nullptr);
             parameters->errorNode = 0;
             parameters->failed = 1;
             instantiate(device, executable, graph, parameters->flags);
             parameters->failed = 0;
           }))

PTXI_TWINS(cudaGraphExecDestroy, cuGraphExecDestroy, (Handle executable),
           query([&](Device& device) { device.executables().destroy(executable); }))

PTXI_TWINS(cudaGraphExecGetFlags, cuGraphExecGetFlags, (Handle executable, Out<std::uint64_t> flags),
           call([&](Device& device) { put(flags, device.executables().flagsOf(executable)); }))

PTXI_TWINS(cudaGraphLaunch, cuGraphLaunch, (Handle executable, Handle stream),
           call([&](Device& device) { device.executables().launch(executable, stream); }))

/// There is nothing to upload.
PTXI_TWINS(cudaGraphUpload, cuGraphUpload, (Handle executable, Handle stream), call([&](Device& device) {
             device.executables().flagsOf(executable);
             device.streams().resolve(stream);
           }))

PTXI_ENTRY Code cudaGraphExecUpdate(Handle executable, Handle graph, void* resultOrNode, Out<int> kindInCuda11) {
  return call([&](Device& device) {
    if (device.runtimeVersion() >= kCuda12)
      updateExecutable(device, executable, graph, static_cast<UpdateResult*>(resultOrNode));
    else
      updateExecutable(device, executable, graph, static_cast<Handle*>(resultOrNode), kindInCuda11);
  });
}

PTXI_ENTRY Code cuGraphExecUpdate_v2(Handle executable, Handle graph, Out<UpdateResult> result) {
  return call([&](Device& device) { updateExecutable(device, executable, graph, result); });
}

PTXI_ENTRY Code cuGraphExecUpdate(Handle executable, Handle graph, Out<Handle> node, Out<int> kind) {
  return call([&](Device& device) { updateExecutable(device, executable, graph, node, kind); });
}

PTXI_TWINS(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled, (Handle executable, Handle node, unsigned enabled),
           call([&](Device& device) { isEnabled(device, executable, node) = enabled != 0; }))

PTXI_TWINS(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled, (Handle executable, Handle node, Out<unsigned> enabled),
           call([&](Device& device) { put(enabled, isEnabled(device, executable, node)); }))

PTXI_TWINS(cudaUserObjectCreate, cuUserObjectCreate,
           (Out<Handle> object, void* data, void (*destroy)(void*), unsigned count, unsigned flags),
           query([&](Device& device) {
             put(object, createObject(device, {destroy, data}, count, flags));
           }))

PTXI_TWINS(cudaUserObjectRetain, cuUserObjectRetain, (Handle object, unsigned count),
           query([&](Device& /*device*/) { retainObject(object, count); }))

PTXI_TWINS(cudaUserObjectRelease, cuUserObjectRelease, (Handle object, unsigned count),
           query([&](Device& /*device*/) { releaseObject(object, count); }))

PTXI_TWINS(cudaGraphRetainUserObject, cuGraphRetainUserObject,
           (Handle graph, Handle object, unsigned count, unsigned flags),
           query([&](Device& device) { giveObjectToGraph(device, graph, object, count, flags); }))

PTXI_TWINS(cudaGraphReleaseUserObject, cuGraphReleaseUserObject, (Handle graph, Handle object, unsigned count),
           query([&](Device& device) { takeObjectFromGraph(device, graph, object, count); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
