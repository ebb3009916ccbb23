// How every Paje file of ours begins: the fields of its events, and then its types.
#pragma once

#include <string_view>

namespace vtime::exports {

// The numbers that the header gives them.
namespace paje_event {
inline constexpr int define_variable = 3;
inline constexpr int define_value = 4;
inline constexpr int create_container = 5;
inline constexpr int destroy_container = 6;
inline constexpr int set_variable = 7;
inline constexpr int push_state = 8;
inline constexpr int pop_state = 9;
inline constexpr int start_link = 10;
inline constexpr int end_link = 11;
} // namespace paje_event

inline constexpr std::string_view paje_header =
    R"(# Written by vtime. Times are in seconds, and links' variables in bytes per second.
%EventDef PajeDefineContainerType 0
% Alias string
% Type string
% Name string
%EndEventDef
%EventDef PajeDefineStateType 1
% Alias string
% Type string
% Name string
%EndEventDef
%EventDef PajeDefineLinkType 2
% Alias string
% Type string
% StartContainerType string
% EndContainerType string
% Name string
%EndEventDef
%EventDef PajeDefineVariableType 3
% Alias string
% Type string
% Name string
% Color color
%EndEventDef
%EventDef PajeDefineEntityValue 4
% Alias string
% Type string
% Name string
% Color color
%EndEventDef
%EventDef PajeCreateContainer 5
% Time date
% Alias string
% Type string
% Container string
% Name string
%EndEventDef
%EventDef PajeDestroyContainer 6
% Time date
% Type string
% Name string
%EndEventDef
%EventDef PajeSetVariable 7
% Time date
% Type string
% Container string
% Value double
%EndEventDef
%EventDef PajePushState 8
% Time date
% Type string
% Container string
% Value string
%EndEventDef
%EventDef PajePopState 9
% Time date
% Type string
% Container string
%EndEventDef
%EventDef PajeStartLink 10
% Time date
% Type string
% Container string
% Value string
% StartContainer string
% Key string
% Bytes double
% Tag int
%EndEventDef
%EventDef PajeEndLink 11
% Time date
% Type string
% Container string
% Value string
% EndContainer string
% Key string
%EndEventDef
0 P 0 Platform
0 N P Node
0 R N Rank
0 L P Link
1 A R Activity
1 C R Category
2 M P R R Message
3 B L Bandwidth "0.8 0.8 0.8"
3 U L "Use without category" "0.4 0.4 0.4"
4 a M application "0.0 0.0 0.0"
4 i M internal "0.5 0.5 0.5"
)";

} // namespace vtime::exports
