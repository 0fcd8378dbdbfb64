#pragma once

#include <functional>

#include "model/message.h"
#include "model/storage.h"

namespace minitpu::model {

// Reads a send's source and posts its messages in order. Throws Fault where the RTL traps.
void execute(const Send& send, Topology topology, Storage& storage,
             const std::function<void(Message)>& post);

}  // namespace minitpu::model
