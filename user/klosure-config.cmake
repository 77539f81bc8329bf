# SPDX-License-Identifier: MIT
#
# find_package(klosure) gives the shared library as klosure::klosure, and the command as
# klosure::command. Paths are relative to this file, so an installed tree may be moved. `make
# install` fills in what stands between @ signs.

if(TARGET klosure::klosure)
	return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)

# Where /lib is a link to /usr/lib, the file may have been found through it.
get_filename_component(_klosure_lib "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_klosure_lib "${_klosure_lib}/../.." ABSOLUTE)
get_filename_component(_klosure_include "${_klosure_lib}/@INCLUDEDIR@" ABSOLUTE)
get_filename_component(_klosure_command "${_klosure_lib}/@BINDIR@/klosure" ABSOLUTE)

add_library(klosure::klosure SHARED IMPORTED)
set_target_properties(klosure::klosure PROPERTIES
	IMPORTED_LOCATION "${_klosure_lib}/@SONAME@"
	IMPORTED_SONAME "@SONAME@"
	INTERFACE_INCLUDE_DIRECTORIES "${_klosure_include}"
	INTERFACE_LINK_LIBRARIES Threads::Threads)
if(CMAKE_CXX_COMPILER_LOADED)
	set_property(TARGET klosure::klosure PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
endif()

# Debian has the command in a package of its own.
if(EXISTS "${_klosure_command}")
	add_executable(klosure::command IMPORTED)
	set_property(TARGET klosure::command PROPERTY IMPORTED_LOCATION "${_klosure_command}")
endif()

unset(_klosure_lib)
unset(_klosure_include)
unset(_klosure_command)
