# The C++ client. On Debian it needs cmake, g++, libgrpc++-dev, libprotobuf-dev and protobuf-compiler-grpc.
cmake_minimum_required(VERSION 3.18)
project(ppe VERSION 0.1.0 LANGUAGES C CXX)
include(CTest)
include(GNUInstallDirs)

find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(proto "${CMAKE_CURRENT_SOURCE_DIR}/sdk/proto/ppe.proto")
set(headers "${generated}/ppe/ppe.pb.h" "${generated}/ppe/ppe.grpc.pb.h")
set(sources "${generated}/ppe/ppe.pb.cc" "${generated}/ppe/ppe.grpc.pb.cc")
add_custom_command(
  OUTPUT ${headers} ${sources}
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${generated}/ppe"
  COMMAND protobuf::protoc -I "${CMAKE_CURRENT_SOURCE_DIR}/sdk/proto" "--cpp_out=${generated}/ppe"
          "--grpc_out=${generated}/ppe" "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>" "${proto}"
  DEPENDS "${proto}"
  VERBATIM)

add_library(client sdk/cpp/src/client.cc ${sources})
add_library(ppe::client ALIAS client)
set_target_properties(client PROPERTIES OUTPUT_NAME ppe_client POSITION_INDEPENDENT_CODE ON)
target_compile_features(client PUBLIC cxx_std_17)
target_include_directories(client PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/sdk/cpp/include;${generated}>"
                                         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(client PUBLIC gRPC::grpc++ protobuf::libprotobuf)

add_executable(ppe_edit sdk/cpp/examples/edit.cc)
target_link_libraries(ppe_edit PRIVATE ppe::client)

install(TARGETS client EXPORT ppe-targets)
install(TARGETS ppe_edit)
install(FILES sdk/cpp/include/ppe/client.h ${headers} "${proto}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/ppe")
install(EXPORT ppe-targets NAMESPACE ppe:: DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/ppe")
install(FILES sdk/cpp/ppe-config.cmake DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/ppe")

# The test starts the real server, from the environment that `make setup` creates.
add_test(NAME example_edits_a_face
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/.venv/bin/pytest" -q tests/cpp/check_example.py
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(example_edits_a_face PROPERTIES ENVIRONMENT "PPE_EXAMPLE=$<TARGET_FILE:ppe_edit>")
