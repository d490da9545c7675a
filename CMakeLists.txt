# The one build description. `ragward setup` and binding.gyp both reach it through cmake-js.
cmake_minimum_required(VERSION 3.18)
project(ragward LANGUAGES CXX)

set(LIBTORCH "" CACHE PATH "A folder with libtorch's include/ and lib/")
option(RAGWARD_STRICT "Treat warnings as errors" OFF)
option(RAGWARD_SANITIZE "Build with AddressSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Node exports symbols of libuv, OpenSSL and zlib; ours must not mingle with them.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

include_directories(native)
add_compile_options(-Wall -Wextra $<$<BOOL:${RAGWARD_STRICT}>:-Werror>)
if(RAGWARD_SANITIZE)
  add_compile_options(-fsanitize=address -fno-omit-frame-pointer -O1)
  add_link_options(-fsanitize=address)
endif()

file(GLOB SOURCES CONFIGURE_DEPENDS native/models/*.cpp native/napi/*.cpp native/ops/*.cpp native/runtime/*.cpp)
add_library(ragward SHARED ${SOURCES})

function(add_kernel_set name)
  add_library(${name} OBJECT native/kernels/table.cpp)
  target_compile_definitions(${name} PRIVATE KERNEL_SET=${name})
  target_compile_options(${name} PRIVATE -ffp-contract=fast -fno-math-errno ${ARGN})
  target_link_libraries(ragward PRIVATE ${name})
endfunction()

add_kernel_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_kernel_set(avx2 -mavx2 -mfma)
  add_kernel_set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mavx512bf16)
endif()

target_include_directories(ragward SYSTEM PRIVATE ${LIBTORCH}/include ${CMAKE_JS_INC})
target_compile_definitions(ragward PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_compile_options(ragward PRIVATE -fopenmp)
target_precompile_headers(ragward PRIVATE <ATen/ATen.h> <ATen/Parallel.h> <torch/csrc/autograd/custom_function.h>)

# The wheel's TorchConfig.cmake wants the CUDA toolkit, so the libraries are named directly. At run time they are
# found through `libtorch`, a link beside the addon. nodelete keeps a worker thread's exit from unloading them.
target_link_directories(ragward PRIVATE ${LIBTORCH}/lib)
target_link_libraries(ragward PRIVATE torch_cpu c10 gomp ${CMAKE_DL_LIBS})
target_link_options(ragward PRIVATE "LINKER:-z,nodelete")
set_target_properties(ragward PROPERTIES
  PREFIX "" SUFFIX ".node" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/libtorch/lib")
